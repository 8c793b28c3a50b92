import type { Socket } from "node:net";
import type { Host } from "../app/host.ts";
import { chatMessage } from "../app/queries/chat.ts";
import { buildStatus } from "../app/status/status.ts";
import type { Effect } from "../core/events.ts";
import type { Pending } from "../core/state/state.ts";
import { sessionsOf } from "../core/state/state.ts";
import { formatExactTime } from "../core/time/format.ts";
import type { EventBody } from "../protocol/events.ts";
import type { Status } from "../protocol/status.ts";
import type { Part } from "./part.ts";

const MAX_UNREAD_BYTES = 4 * 1024 * 1024;

/** The events of `subscribe`. Most are found by comparing each status with the last, so the core needn't announce them. */
export class Broadcast implements Part {
  readonly #host: Host;
  readonly #subscribers = new Set<Socket>();
  #last: Status | null = null;
  #lastProposals = new Map<string, string>();

  constructor(host: Host) {
    this.#host = host;
  }

  get isWanted(): boolean {
    return this.#subscribers.size > 0;
  }

  add(socket: Socket): void {
    this.changed();
    this.#last = buildStatus(this.#host);
    this.#lastProposals = this.#proposals();
    this.#subscribers.add(socket);
    socket.on("close", () => this.#subscribers.delete(socket));
    socket.write(this.#encode({ event: "status", ...this.#last }));
  }

  emit(event: EventBody): void {
    if (!this.isWanted) return;
    const line = this.#encode(event);
    for (const socket of this.#subscribers) {
      if (socket.writableLength > MAX_UNREAD_BYTES) socket.destroy();
      else socket.write(line);
    }
  }

  perform(effect: Effect): void {
    if (effect.type === "log") this.emit({ event: "log", line: effect.line });
  }

  sync(): void {
    this.changed();
  }

  /** Announces whatever has changed since the last call. */
  changed(): void {
    if (!this.isWanted) return;
    const { chamber, fault } = this.#host;
    // A decision's files are written a moment after it, and a client that hears of it must find them.
    if (chamber.state.pending.length > 0 && !fault()) return;
    const [last, status] = [this.#last, buildStatus(this.#host)];
    this.#last = status;
    for (const { number, loop, trigger, provider } of sessionsOf(chamber.state)) {
      if (number > (last?.session ?? 0))
        this.emit({ event: "session.started", session: number, loop, trigger, provider: provider || null });
    }
    for (const loop of status.loops) {
      const before = last?.loops.find(({ name }) => name === loop.name);
      if (JSON.stringify(before) !== JSON.stringify(loop)) this.emit({ event: "loop.updated", ...loop });
      if (loop.status === "tripped" && before?.status !== "tripped") this.emit({ event: "loop.tripped", ...loop });
    }
    const proposals = this.#proposals();
    for (const { id, title, status: state } of chamber.state.proposals) {
      if (proposals.get(id) !== this.#lastProposals.get(id))
        this.emit({ event: "proposal.updated", id, title, status: state });
    }
    this.#lastProposals = proposals;
    if (JSON.stringify({ ...last, now: status.now }) !== JSON.stringify(status))
      this.emit({ event: "status", ...status });
  }

  mailArrived(name: string): void {
    const message = this.isWanted && chatMessage(this.#host.chamber, "inbox", { name, archived: false });
    if (message) this.emit({ event: "message.received", ...message });
  }

  written({ write }: Pending, name: string | null): void {
    if (!this.isWanted) return;
    if (write.type === "record") this.emit({ event: "session.ended", ...write.record });
    const isSent = name !== null && (write.type !== "post" || write.box === "outbox");
    const message = isSent && chatMessage(this.#host.chamber, "outbox", { name, archived: false });
    if (!message) return;
    this.emit({ event: "message.sent", ...message });
    const { fallback_action: action, fallback_target: target = "" } = message.fields;
    if (action) this.emit({ event: "alert", subject: message.subject, body: message.body ?? "", action, target });
  }

  #proposals(): Map<string, string> {
    return new Map(
      this.#host.chamber.state.proposals.map(({ id, status, stepsDone, awaitsUser, revisionMail }) => [
        id,
        `${status} ${stepsDone} ${awaitsUser} ${revisionMail}`,
      ]),
    );
  }

  #encode({ event, ...fields }: EventBody): string {
    return `${JSON.stringify({ event, at: formatExactTime(Date.now(), this.#host.chamber.zone), ...fields })}\n`;
  }
}
