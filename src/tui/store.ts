import type { LiveFeed, LiveListener } from "../app/queries/live.ts";
import { messageOf } from "../core/errors.ts";
import { clip, clipStart } from "../core/text.ts";
import type { HistoryRecord, OutputItem } from "../core/vocabulary.ts";
import type { ChamberEvent } from "../protocol/events.ts";
import type { Call, Command, Data, Params } from "../protocol/requests.ts";
import type { Status } from "../protocol/status.ts";
import { withoutRepeats } from "../protocol/views.ts";
import { asText } from "./text.ts";

const TICK_MS = 1000;
const MAX_ANSWERS = 16;
/** Time alone changes a status, and every "5m ago". */
const TICKS_PER_REFRESH = 15;

/** The answers that each event makes out of date. */
const OUTDATES: Partial<Record<ChamberEvent["event"], Command[]>> = {
  "message.received": ["messages"],
  "message.sent": ["messages"],
  "session.ended": ["messages", "history", "metrics", "show"],
  "loop.updated": ["proposal.list"],
  "proposal.updated": ["proposal.list"],
  log: ["log", "task.list", "task.show"],
  status: ["task.list", "task.show"],
};

export interface Source {
  call: Call;
  follow(listener: LiveListener): LiveFeed;
}

/** Neither field is set until the first reply. */
export interface Answer<Value> {
  data?: Value;
  error?: string;
}

interface Cached extends Answer<unknown> {
  cmd: Command;
  /** The parameters that it was last asked with; null once it is out of date. */
  asked: string | null;
  isLoading: boolean;
}

/** All that the views know of the chamber. Every string passes through `asText` on its way in. */
export class Store {
  status: Status | null = null;
  /** Why the chamber can't be read. */
  trouble: string | null = null;
  readonly transcripts = new Transcripts();
  readonly call: Call;
  readonly #answers = new Map<string, Cached>();
  readonly #changed: () => void;
  readonly #feed: LiveFeed;
  readonly #ticker: NodeJS.Timeout;
  #ticks = 0;

  constructor({ call, follow }: Source, changed: () => void) {
    this.#changed = changed;
    this.call = (async (cmd: "status", params?: object) => asText(await call(cmd, params))) as Call;
    this.#feed = follow({
      event: (event) => this.#take(asText(event)),
      stale: () => {
        for (const answer of this.#answers.values()) Object.assign(answer, { asked: null, error: undefined });
        changed();
      },
      trouble: (message) => {
        this.trouble = asText(message);
        changed();
      },
    });
    this.#ticker = setInterval(() => this.#tick(), TICK_MS);
  }

  get problem(): string | null {
    return this.trouble ?? this.#failed()?.error ?? null;
  }

  /** The latest answer to a request. It is asked again when it is out of date, so only what is on screen is fetched. */
  query<Name extends Command>(cmd: Name, params: Params<Name>): Data<Name> | undefined {
    return this.ask(cmd, cmd, params).data;
  }

  /** Like `query`, for a request that is put about several subjects. The caller shows its error. */
  ask<Name extends Command>(subject: string, cmd: Name, params: Params<Name>): Answer<Data<Name>> {
    const answer = this.#answers.get(subject) ?? { cmd, asked: null, isLoading: false };
    // The map's order is that of use, so the first is the one to forget.
    this.#answers.delete(subject);
    this.#answers.set(subject, answer);
    if (this.#answers.size > MAX_ANSWERS) this.#answers.delete(this.#answers.keys().next().value ?? "");
    if (!answer.isLoading && answer.asked !== JSON.stringify(params)) void this.#load(params, answer);
    return answer as Answer<Data<Name>>;
  }

  close(): void {
    this.#feed.close();
    clearInterval(this.#ticker);
  }

  #failed(): Cached | undefined {
    return [...this.#answers].find(([subject, { cmd, error }]) => subject === cmd && error)?.[1];
  }

  async #load(params: object, answer: Cached): Promise<void> {
    Object.assign(answer, { isLoading: true, asked: JSON.stringify(params) });
    try {
      answer.data = (await this.call(answer.cmd as "status", params)).data;
      answer.error = undefined;
    } catch (error) {
      answer.error = asText(messageOf(error));
    }
    answer.isLoading = false;
    this.#changed();
  }

  #take(event: ChamberEvent): void {
    if (event.event === "status") {
      const mailOf = (status: Status | null): string => `${status?.inbox} ${status?.outbox} ${status?.chat_cleared_at}`;
      if (mailOf(event) !== mailOf(this.status)) this.#outdate(["messages"]);
      if (event.paused !== this.status?.paused) this.#outdate(["proposal.list"]);
      this.status = { ...event, attention: withoutRepeats(event.attention) };
    }
    this.transcripts.take(event);
    this.#outdate(OUTDATES[event.event] ?? []);
  }

  #outdate(commands: Command[]): void {
    for (const answer of this.#answers.values()) if (commands.includes(answer.cmd)) answer.asked = null;
    this.#changed();
  }

  #tick(): void {
    this.#ticks += 1;
    // A running session's record grows, and so do its checks after it.
    if (this.status?.phase === "running") this.#outdate(["show"]);
    if (this.#ticks % TICKS_PER_REFRESH !== 0) return;
    if (this.status?.tasks) this.#outdate(["task.list", "task.show"]);
    // Any request makes the daemon reconcile, and announce its status if that has changed.
    if (this.status?.running) this.call("ping").catch(() => undefined);
    this.#outdate([...this.#answers.values()].flatMap(({ cmd, error }) => (error ? cmd : [])));
  }
}

const MAX_SESSIONS = 20;
const MAX_ITEMS = 200;
const MAX_ITEM_LENGTH = 8000;

export interface Transcript {
  session: number;
  loop: string;
  startedAt: number;
  items: OutputItem[];
  record: HistoryRecord | null;
}

/** The end of what the latest sessions printed while the view was open. */
class Transcripts {
  all: Transcript[] = [];
  #running: number[] = [];

  take(event: ChamberEvent): void {
    if (event.event === "status") {
      this.#running = event.sessions.map(({ session }) => session);
      for (const running of event.sessions) this.#of(running, running.started_at);
    } else if (event.event === "session.started") {
      this.#of(event, event.at);
    } else if (event.event === "session.ended") {
      this.#of(event, event.started_at).record = event;
    } else if (event.event === "session.progress") {
      const transcript = this.#of(event, event.at);
      transcript.items = transcript.items.filter((item) => !(item.kind === "text" && item.begun));
      if (event.text) transcript.items.push({ kind: "text", text: event.text, begun: true });
    } else if (event.event === "session.output" && (event.text || event.kind !== "text")) {
      const transcript = this.#of(event, event.at);
      const item = { ...event, text: (event.kind === "text" ? clipStart : clip)(event.text, MAX_ITEM_LENGTH) };
      transcript.items = [...transcript.items.slice(1 - MAX_ITEMS), item];
    }
  }

  #of({ session, loop }: { session: number; loop: string }, startedAt: string): Transcript {
    const known = this.all.find((transcript) => transcript.session === session);
    if (known) return known;
    const transcript = { session, loop, startedAt: Date.parse(startedAt), items: [], record: null };
    // Quiet ones go first, so that a busy loop doesn't push out what the agent said.
    const kept = this.all.filter(({ items, record }) => items.length > 0 || record?.outcome !== "ok");
    const stays = (one: Transcript, index: number): boolean =>
      index > kept.length - MAX_SESSIONS || this.#running.includes(one.session);
    this.all = [...kept.filter(stays), transcript];
    return transcript;
  }
}
