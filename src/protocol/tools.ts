export interface ToolRequestInfo {
  id: string;
  tool: string;
  /** Exactly as the agent gave it. */
  command: string;
  /** The narrowest rule that allows it. */
  rule: string;
  /** Set when a session on a stranger's mail asked. */
  untrusted?: true;
}

export interface GrantInfo {
  /** That of the request. */
  id: string;
  rule: string;
  /** The loop whose next session alone has it. Null is for every session, until it is revoked. */
  once_for: string | null;
}
