import { checkOrders } from "../chamber/remember.ts";
import { isAskedFor, recoverUndo, type Undone, type UndoRequest, undo } from "../checkpoints/undo.ts";
import { CryoError, messageOf } from "../core/errors.ts";
import { named } from "../core/file-change.ts";
import { plural } from "../core/text.ts";
import type { Host } from "./host.ts";

/** Has the folder to itself meanwhile, and leaves main a note of what it did. */
export async function carryOutUndo(host: Host, request: UndoRequest): Promise<Undone> {
  const { paths, state } = host.chamber;
  // With no daemon, an undo that still holds the folder was killed, and this one takes its place.
  if (host.isDaemon || !state.undoing)
    host.dispatch({ type: "undo.begin", session: request.number, redo: request.redo });
  const done: Undone[] = [];
  try {
    if (!state.undoing) await settleOrders(host, Infinity);
    const recovered = await recoverUndo(paths).catch((error) => {
      throw new CryoError("failed", `An earlier undo was cut short, and can't be finished: ${messageOf(error)}.`);
    });
    if (recovered) done.push(recovered);
    if (recovered && isAskedFor(recovered, request)) return recovered;
    const result = await undo(paths, request);
    if (result.changes.length > 0) done.push(result);
    return result;
  } finally {
    await settleOrders(host, 0);
    await host.report({ type: "undo.end", note: done.map(noteOf).join(" ") || null });
  }
}

/** For a daemon that starts and finds an undo cut short. */
export async function finishUndo(host: Host): Promise<void> {
  const note = await recoverUndo(host.chamber.paths).then(
    (done) => done && noteOf(done),
    (error) => `An undo was cut short and can't be finished, so only some files are back: ${messageOf(error)}.`,
  );
  await settleOrders(host, 0);
  await host.report({ type: "undo.end", note });
}

/** What a person gave the memory is no session's doing, so whatever an undo takes out of that is put back. */
async function settleOrders({ chamber: { paths, settings } }: Host, sinceAt: number): Promise<void> {
  await checkOrders(paths, settings.memoryFile, sinceAt).catch(() => undefined);
}

function noteOf({ session, isRedo, changes, held, conflicts, movedHead }: Undone): string {
  const what = isRedo ? `The undo of session ${session} was taken back` : `Session ${session} was undone`;
  const head = movedHead && !isRedo ? ", but not its commits" : "";
  const untouched = [...conflicts, ...held.map(({ path }) => path)];
  const left = untouched.length > 0 ? ` Left as they are: ${named(untouched)}.` : "";
  const files = changes.length > 0 ? `: ${named(changes.map(({ path }) => path))}` : "";
  return `${what}${head}, which changed ${plural(changes.length, "file")}${files}.${left}`;
}
