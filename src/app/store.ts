import { appendHistory } from "../chamber/history.ts";
import { ensureHidden } from "../chamber/layout.ts";
import { appendLog } from "../chamber/logs.ts";
import { OWN_NEWS } from "../chamber/mail/names.ts";
import { archiveMail, postLetter } from "../chamber/mail/write.ts";
import { encodeState } from "../chamber/state/codec.ts";
import type { Clock, Event } from "../core/events.ts";
import type { Pending, State } from "../core/state.ts";
import { type Decision, step } from "../core/step.ts";
import { replaceFile } from "../system/safe-write.ts";
import type { Chamber } from "./chamber.ts";
import type { DaemonControls } from "./host.ts";
import { composeReport } from "./report.ts";

/** The one way in which state changes. Only the chamber's owner may have one. */
export class Store {
  readonly #chamber: Chamber;
  readonly #daemon: DaemonControls | null;
  /** Told of each pending write once it is on disk, with the message's file name if it was one. */
  onWritten: (pending: Pending, name: string | null) => void = () => undefined;

  constructor(chamber: Chamber, daemon: DaemonControls | null) {
    this.#chamber = chamber;
    this.#daemon = daemon;
  }

  decide(event: Event, clock: Clock): Decision {
    const decision = step(this.#chamber.state, event, this.#chamber.settings, clock);
    for (const effect of decision.effects) if (effect.type === "log") effect.line = this.#mask(effect.line);
    return decision;
  }

  /** Saves a decision, then logs it. If the save fails, the old state stands. Returns whether the state changed. */
  commit({ state, effects }: Decision): boolean {
    const changed = JSON.stringify(state) !== JSON.stringify(this.#chamber.state);
    if (changed) this.save(state);
    appendLog(
      this.#chamber.paths,
      effects.flatMap((effect) => (effect.type === "log" ? effect.line : [])),
    );
    return changed;
  }

  save(state: State): void {
    const chamber = this.#chamber;
    replaceFile(chamber.paths.timer, encodeState(state, chamber.zone));
    chamber.state = state;
  }

  /** Does the pending writes in order, and stops at the first that fails. */
  flush(clock: Clock): void {
    const ids: string[] = [];
    try {
      for (const pending of this.#chamber.state.pending) {
        this.onWritten(pending, this.#write(pending));
        ids.push(pending.id);
      }
    } finally {
      if (ids.length > 0) this.commit(this.decide({ type: "written", ids }, clock));
    }
  }

  /** The state holds the agent's commands as they must run, with any secret that its shell put into them. */
  #mask(text: string): string {
    return this.#daemon?.mask(text) ?? text;
  }

  #write(pending: Pending): string | null {
    const { paths, inbox, zone } = this.#chamber;
    const { write } = pending;
    switch (write.type) {
      case "post": {
        const id = write.box === "inbox" ? `${pending.id}${OWN_NEWS}` : pending.id;
        const letter = { ...write.letter, body: this.#mask(write.letter.body) };
        const name = postLetter(paths, paths[write.box], letter, { ...pending, id }, zone);
        if (write.box === "inbox") inbox.refresh(name, Date.now());
        return name;
      }
      case "report": {
        const body = composeReport(this.#chamber, write.sinceAt, this.#daemon).text;
        return postLetter(paths, paths.outbox, { from: "cryo", subject: "Report", body, fields: {} }, pending, zone);
      }
      case "archive":
        archiveMail(paths, write.files);
        for (const { name } of write.files) inbox.refresh(name, Date.now());
        return null;
      case "record":
        ensureHidden(paths);
        appendHistory(paths, write.record);
        return null;
    }
  }
}
