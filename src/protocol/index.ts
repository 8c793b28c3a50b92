export { CryoError, type ErrorCode } from "../core/errors.ts";
export type {
  Cause,
  HistoryRecord,
  Message,
  Outcome,
  OutputItem,
  Phase,
  Progress,
  Todo,
  Tokens,
} from "../core/vocabulary.ts";
export type * from "./changes.ts";
export { type Client, connect, type Subscription } from "./client.ts";
export type * from "./events.ts";
export type * from "./loops.ts";
export type * from "./messages.ts";
export type * from "./metrics.ts";
export type * from "./proposals.ts";
export type { Call, Command, Data, MAX_LINE_BYTES, Params, Refusal, Reply, Requests, Success } from "./requests.ts";
export type * from "./sessions.ts";
export type * from "./settings.ts";
export type * from "./status.ts";
export type * from "./tasks.ts";
export type * from "./tools.ts";
