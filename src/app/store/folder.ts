import { appendHistory } from "../../chamber/history.ts";
import { ensureHidden } from "../../chamber/layout.ts";
import { appendLog } from "../../chamber/logs.ts";
import { OWN_NEWS } from "../../chamber/mail/names.ts";
import { archiveMail, postLetter } from "../../chamber/mail/write.ts";
import { hasAccounts, publishAccounts } from "../../chamber/shared/accounts.ts";
import { readSharedConfig } from "../../chamber/shared/config.ts";
import { addSharedSpend } from "../../chamber/shared/spend.ts";
import { encodeState } from "../../chamber/state/codec.ts";
import { saveStateFile } from "../../chamber/state/file.ts";
import { recordEnded } from "../../chamber/tasks/folder.ts";
import { messageOf } from "../../core/errors.ts";
import type { Pending, State } from "../../core/state/state.ts";
import { sessionsOf } from "../../core/state/state.ts";
import type { Host } from "../host.ts";
import { composeReport } from "../queries/report.ts";
import { Outrun, stakeClaims } from "../shared.ts";
import type { Disk } from "./store.ts";
/** The chamber's folder as the store's disk. `checkOwner` throws once the folder is another process's to write. */
export function folderDisk(host: Host, checkOwner: () => void = () => undefined): Disk {
  const { chamber } = host;
  return {
    state: () => chamber.state,
    settings: () => chamber.settings,
    shared: () => chamber.shared,
    save(state): void {
      try {
        checkOwner();
        stakeClaims(chamber, state, Date.now());
        saveStateFile(chamber.paths, encodeState(state, chamber.zone));
      } catch (cause) {
        if (cause instanceof Outrun) throw cause;
        throw new Error(`${chamber.paths.timer} can't be saved, so nothing has changed: ${messageOf(cause)}`, {
          cause,
        });
      }
      chamber.state = state;
      if (hasAccounts(chamber.settings))
        tryToShare(() => publishAccounts(chamber.paths, chamber.settings, state.providers));
    },
    write(pending): string | null {
      checkOwner();
      return write(host, pending);
    },
    log(lines): string[] {
      const masked = lines.map((line) => host.mask(line));
      appendLog(chamber.paths, masked);
      return masked;
    },
  };
}

function write(host: Host, pending: Pending): string | null {
  const { paths, inbox, zone } = host.chamber;
  const { write } = pending;
  switch (write.type) {
    case "post": {
      const id = write.box === "inbox" && write.letter.from === "cryo" ? `${pending.id}${OWN_NEWS}` : pending.id;
      const letter = { ...write.letter, body: host.mask(write.letter.body) };
      const name = postLetter(paths, paths[write.box], letter, { ...pending, id }, zone);
      if (write.box === "inbox") inbox.refresh(name, Date.now());
      return name;
    }
    case "report": {
      const letter = { from: "cryo", subject: "Report", body: reportText(host, write.sinceAt), fields: {} };
      return postLetter(paths, paths.outbox, letter, pending, zone);
    }
    case "archive":
      archiveMail(paths, write.files);
      for (const { name } of write.files) inbox.refresh(name, Date.now());
      return null;
    case "record":
      ensureHidden(paths);
      appendHistory(paths, write.record, unwrittenAfter(host.chamber.state, pending));
      return null;
    case "task":
      ensureHidden(paths);
      recordEnded(paths, write.task);
      return null;
    case "spend":
      shareCost(pending, write.costUsd);
      return null;
  }
}

function unwrittenAfter(state: State, { id }: Pending): number[] {
  const later = state.pending.slice(state.pending.findIndex((other) => other.id === id) + 1);
  const records = [
    ...later.map(({ write }) => (write.type === "record" ? write.record : null)),
    ...state.runs.map(({ record }) => record),
  ];
  return [...records.flatMap((record) => record?.session ?? []), ...sessionsOf(state).map(({ number }) => number)];
}

/** No session starts while a write waits, so a report that can't be composed says so instead of failing for ever. */
function reportText(host: Host, sinceAt: number): string {
  try {
    return composeReport(host, sinceAt).text;
  } catch (error) {
    return `The report could not be composed: ${messageOf(error)}`;
  }
}

/** Under a shared budget this must not be lost. With none, it must not hold the chamber up. */
function shareCost({ id, decidedAt }: Pending, costUsd: number): void {
  const { costPerDay, costPerMonth } = readSharedConfig().limits;
  const add = (): void => addSharedSpend(id, costUsd, decidedAt);
  if (costPerDay + costPerMonth > 0) add();
  else tryToShare(add);
}

function tryToShare(action: () => void): void {
  try {
    action();
  } catch {
    // The other chambers then find out for themselves.
  }
}
