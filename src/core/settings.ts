import { abilitiesOf, type Protocol, programOf, withModel } from "./agent-program.ts";
import type { Zone } from "./time/zone.ts";
import type { Permissions } from "./vocabulary.ts";

/** Everything that a person has decided and the core obeys. A limit or timeout of 0 is none. */
export interface Settings {
  /** Where nobody chose `permissions`, the kind of agent decides. */
  access: Omit<Access, "permissions"> & Partial<Access>;
  /** How many runs may work at once, each in a folder of its own. */
  slots: number;
  sessionTimeoutMs: number;
  /** Null leaves it to the kind of agent. */
  maxSilenceMs: number | null;
  exitGraceMs: number;
  maxRetries: number;
  backoff: Backoff;
  circuitBreaker: number;
  watchInbox: boolean;
  inboxSettleMs: number;
  /** Set when the user chose `inbox_settle`: a synced folder may rename a file in and then go on writing it. */
  settleRenamed: boolean;
  rotateOn: "never" | "quick-exit" | "any-failure" | "provider-error";
  /** With none declared there is one, whose name is empty. */
  providers: [Provider, ...Provider[]];
  fallbackAlert: "notify" | "outbox" | "none";
  alertGraceMs: number;
  report: { timeOfDayMs: number; intervalMs: number };
  zone: Zone;
  allowAgentCommands: boolean;
  /** Null leaves it to the kind of agent. */
  checkpoints: boolean | null;
  keepSessionsMs: number;
  memoryFile: string;
  /** How long after a session mail still resumes its conversation. */
  conversationMs: number;
  /** Must pass before main's plan counts as complete. */
  validate: string | null;
  /** Null leaves it to the kind of agent. */
  stuckAfter: number | null;
  onStuck: OnStuck;
  activeHours: Hours | null;
  grants: ToolGrant[];
  limits: Limits;
  hasPlan: boolean;
  loops: LoopSpec[];
  approvals: Approval[];
  /** Null while they are off. */
  tasks: TaskSettings | null;
}

export interface TaskSettings {
  folder: string;
  parallel: number;
  setup: string | null;
  validate: string | null;
  maxIterations: number;
  /** A provider's name, or whether the usual one reviews. Null leaves it to the kind of agent. */
  review: string | boolean | null;
  approve: boolean;
  land: "branch" | "push" | "pr";
  /** Null is the repository's default branch. */
  base: string | null;
  model: string | null;
  costPerTask: number;
}

export const TASK_DEFAULTS: TaskSettings = {
  folder: "tasks",
  parallel: 2,
  setup: null,
  validate: null,
  maxIterations: 5,
  review: null,
  approve: false,
  land: "branch",
  base: null,
  model: null,
  costPerTask: 0,
};

export type OnStuck = "alert" | "pause";

/** Times of day, in milliseconds since midnight. With `toMs` the smaller, they cross midnight. */
export interface Hours {
  fromMs: number;
  toMs: number;
}

/** A rule that a person has allowed. It is kept outside the chamber, and only that copy counts. */
export interface ToolGrant {
  id: string;
  rule: string;
  /** For one session of this loop. Null is for every loop, until it is revoked. */
  onceFor: string | null;
}

/** Which agent runs, and what it may do. */
export interface Access {
  agent: string;
  protocol?: Protocol;
  permissions: Permissions;
  /** For a known agent. Without it, the agent's own settings choose. */
  model?: string;
  tools: string[];
  /** Folders outside the chamber that it may use. */
  paths: string[];
  /** The rest is for the sandbox. */
  readPaths: string[];
  hosts: string[];
  readHosts: string[];
  /** For each variable, the hosts that get its real value. */
  secrets: Record<string, string[]>;
}

export interface Backoff {
  baseMs: number;
  capMs: number;
}

export interface Provider {
  name: string;
  access: Partial<Access>;
  /** Providers with one account, in any chamber, share their rests. */
  account?: string;
  price: Price | null;
}

/** USD per million tokens. */
export interface Price {
  input: number;
  output: number;
  cached?: number;
}

export interface Limits {
  sessionsPerHour: number;
  sessionsPerDay: number;
  costPerDay: number;
  costPerMonth: number;
  costTotal: number;
  tokensPerDay: number;
  stopAt: number | null;
  /** The share of a quota window beyond which the rest is left to the person. */
  quotaShare: number;
}

export type LoopAction =
  | { kind: "plan" }
  | { kind: "task" }
  | { kind: "prompt"; text: string }
  | { kind: "prompt_file"; path: string }
  | { kind: "run"; command: string };

export type LoopTrigger =
  | { kind: "manual" }
  | { kind: "every"; everyMs: number }
  | { kind: "cron"; line: string; zone: Zone }
  | { kind: "watch"; globs: string[] }
  | { kind: "git"; ref: string; paths: string[]; everyMs: number }
  | { kind: "continuous" };

export interface LoopSpec {
  name: string;
  action: LoopAction;
  trigger: LoopTrigger;
  access: Partial<Access>;
  /** The only provider that may serve it. */
  provider: string | null;
  /** Null takes the chamber's. */
  timeoutMs: number | null;
  when: string | null;
  setup: string | null;
  validate: string | null;
  publish: string | null;
  maxIterations: number;
  maxRetries: number;
  retryDelayMs: number;
  circuitBreaker: number;
  worktree: boolean;
  deliver: boolean;
  /** For these three, null takes the chamber's. */
  stuckAfter: number | null;
  onStuck: OnStuck | null;
  activeHours: Hours | null;
  costPerDay: number;
  maxOpenPrs: number;
  onSuccess: string | null;
  onFailure: string | null;
}

export const LOOP_DEFAULTS: Omit<LoopSpec, "name" | "action"> = {
  trigger: { kind: "manual" },
  access: {},
  provider: null,
  timeoutMs: null,
  when: null,
  setup: null,
  validate: null,
  publish: null,
  maxIterations: 10,
  maxRetries: 3,
  retryDelayMs: 30_000,
  circuitBreaker: 5,
  worktree: false,
  deliver: false,
  stuckAfter: null,
  onStuck: null,
  activeHours: null,
  costPerDay: 0,
  maxOpenPrs: 0,
  onSuccess: null,
  onFailure: null,
};

/** The copy of a proposal that a person approved. Only this can run. */
export interface Approval {
  id: string;
  /** Of the text that was approved. Null for a copy kept before hashes were. */
  hash: string | null;
  title: string;
  intro: string;
  steps: ProposalStep[];
}

export interface ProposalStep {
  title: string;
  text: string;
  validate: string | null;
}

type AccessSettings = Pick<Settings, "access"> & { providers?: Provider[] };

/** A model's name means nothing to another CLI, so each holds only for the agent that it was written for. */
function modelFor(
  { access, providers = [] }: AccessSettings,
  provider: Provider,
  loop: LoopSpec | null,
  agent: string,
): string | undefined {
  const agentOf = (one: Provider | undefined): string => one?.access.agent ?? access.agent;
  const isOwnUsed = providers.some((one) => programOf(agentOf(one)) === programOf(access.agent));
  const written = [
    { model: loop?.access.model, meant: loop?.access.agent ?? agentOf(providers[0]) },
    { model: provider.access.model, meant: agentOf(provider) },
    { model: access.model, meant: isOwnUsed ? access.agent : agentOf(providers[0]) },
  ];
  return written.find(({ model, meant }) => model && programOf(meant) === programOf(agent))?.model;
}

/** The narrowest setting wins: the loop's, then the provider's, then the chamber's. */
export function accessFor(settings: AccessSettings, provider: Provider, loop: LoopSpec | null): Access {
  const access = { ...settings.access, ...provider.access, ...loop?.access };
  const model = modelFor(settings, provider, loop, access.agent);
  return {
    ...access,
    agent: withModel(access.agent, model),
    model,
    permissions: access.permissions ?? (abilitiesOf(access).isKnown ? "sandbox" : "workspace"),
  };
}

export function timeoutFor(settings: Settings, loop: LoopSpec | null): number {
  return loop?.timeoutMs ?? settings.sessionTimeoutMs;
}

/** The delay before the next try after `failures` in a row: it doubles each time, up to the cap. */
export function backoffMs(failures: number, { baseMs, capMs }: Backoff): number {
  return Math.min(baseMs * 2 ** Math.min(failures - 1, 60), capMs);
}
