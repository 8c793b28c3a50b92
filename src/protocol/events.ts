import type { HistoryRecord, OutputItem } from "../core/vocabulary.ts";
import type { LoopInfo } from "./loops.ts";
import type { ChatMessage } from "./messages.ts";
import type { ProposalSummary } from "./proposals.ts";
import type { Status } from "./status.ts";

export type EventBody =
  | { event: "session.started"; session: number; loop: string; trigger: string; provider: string | null }
  | ({ event: "session.output"; session: number; loop: string } & OutputItem)
  /** A line that a script has begun. Each takes the place of the last, and an empty one takes it away. */
  | { event: "session.progress"; session: number; loop: string; text: string }
  | ({ event: "session.ended" } & HistoryRecord)
  | ({ event: "message.received" | "message.sent" } & ChatMessage)
  | ({ event: "loop.updated" | "loop.tripped" } & LoopInfo)
  | ({ event: "proposal.updated" } & ProposalSummary)
  | { event: "alert"; subject: string; body: string; action: string; target: string }
  | { event: "log"; line: string }
  | ({ event: "status" } & Status);

/** What `subscribe` streams. It starts with a `status`. */
export type ChamberEvent = EventBody & { at: string };
