export type ErrorCode =
  | "bad_request"
  | "bad_settings"
  | "damaged"
  | "disconnected"
  | "no_access"
  | "no_daemon"
  | "no_session"
  | "not_allowed"
  | "not_found"
  | "timeout"
  | "failed";

/** A failure that the user can act on. Its message names the cause and the fix, and is shown with no stack. */
export class CryoError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.name = "CryoError";
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
