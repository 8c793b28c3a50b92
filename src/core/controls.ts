import { CryoError } from "./errors.ts";
import type { EventOf } from "./events.ts";
import { healthHold, healthOf, pauseLoop, resumeLoop } from "./health.ts";
import { liftKeyRests } from "./policy/providers.ts";
import { wordHold } from "./presenter.ts";
import { titleOfLoop } from "./record-text.ts";
import { endSession } from "./sessions/running.ts";
import { currentSession, runOf, sessionsOf } from "./state/state.ts";
import { log, type Transaction } from "./transaction.ts";
import { MAIN } from "./vocabulary.ts";

/** A person's `cryo start` reopens a complete plan, which a daemon that merely comes back does not. */
export function start({ state: { main }, settings, now }: Transaction): void {
  if (main.mode === "complete") Object.assign(main, { mode: settings.hasPlan ? "due" : "idle", sinceAt: now });
}

export function stop(tx: Transaction): void {
  tx.effects.push({ type: "exit" });
  tx.answer = "Stopping.";
}

export function wake(tx: Transaction, { force, byAgent = false }: EventOf<"wake">): void {
  const { main } = tx.state;
  main.request = {
    askedAt: main.request?.askedAt ?? tx.now,
    force: force || main.request?.force === true,
    byPerson: !byAgent || main.request?.byPerson === true,
  };
  liftKeyRests(tx);
  log(tx, force ? "forced wake requested" : "wake requested");
}

export function pause(tx: Transaction, { all = false }: EventOf<"pause">): void {
  const { state } = tx;
  state.pausedWithAll = all && (state.pausedWithAll || !state.paused);
  state.paused = true;
  log(tx, "paused");
  const session = currentSession(state);
  const running = session ? ` Session ${session.number} will finish; \`cryo abort\` ends it now.` : "";
  tx.answer = `Paused. Nothing new starts until \`cryo resume\`.${running}`;
}

export function resume(tx: Transaction, { all = false }: EventOf<"resume">): void {
  if (all) resumeWithAll(tx);
  else resumeOne(tx);
}

/** Takes back `pause --all`, and nothing that was decided for this chamber in particular. */
function resumeWithAll(tx: Transaction): void {
  const { state } = tx;
  if (state.paused && !state.pausedWithAll) {
    tx.answer = "It was paused separately, and stays so until you run `cryo resume` in it.";
    return;
  }
  if (state.paused) log(tx, "resumed");
  const holds = [{ ...state.main, name: MAIN }, ...state.loops].flatMap((loop) => {
    const hold = healthHold(loop.name, loop);
    return hold ? wordHold(tx, hold).text : [];
  });
  tx.answer = [state.paused ? "Resumed." : "`pause --all` had not paused it.", ...holds].join(" ");
  Object.assign(state, { paused: false, pausedWithAll: false });
}

function resumeOne(tx: Transaction): void {
  const { state } = tx;
  Object.assign(state, { paused: false, pausedWithAll: false });
  resumeNamed(tx, MAIN);
  for (const loop of state.loops) if (loop.pausedBy === "abort") loop.pausedBy = null;
  liftKeyRests(tx);
  log(tx, "resumed");
  const tripped = state.loops.filter((loop) => loop.tripped);
  tx.answer = ["Resumed.", ...tripped.map(({ name }) => `Loop ${name} is tripped: \`cryo loop resume ${name}\`.`)].join(
    " ",
  );
}

/** What made it trip is tried again at once. */
export function resumeNamed({ state, now }: Transaction, name: string): void {
  const health = healthOf(state, name);
  if (health?.pausedBy === "stuck") health.stall &&= { ...health.stall, sessions: 0, isStuck: false };
  if (!health || !resumeLoop(health)) return;
  const run = name === MAIN && runOf(state, MAIN);
  if (run) run.dueAt = now;
  for (const loop of state.loops) if (loop.name === name) loop.restUntilAt = null;
}

/** A cancel is for one session, and an abort for all unless it names one. */
export function abort(tx: Transaction, { ending, only = null, withdraws = [] }: EventOf<"abort">): void {
  const meant = only ?? (ending === "dismiss" ? currentSession(tx.state)?.number : null);
  const sessions = sessionsOf(tx.state).filter(({ number }) => number === (meant ?? number));
  if (sessions.length === 0)
    throw new CryoError("no_session", "No session is running. `cryo pause` keeps new ones from starting.");
  const answers = sessions.map((session) => {
    session.withdrawn = [...new Set([...session.withdrawn, ...withdraws])];
    endSession(tx, session, ending);
    // Stored now, so that the pause holds even if the daemon dies before the session has ended.
    const health = ending === "abort" && healthOf(tx.state, session.loop);
    if (health) pauseLoop(health, "abort");
    return `Ending session ${session.number}.${ending === "abort" ? ` ${session.task === null ? session.loop : titleOfLoop(session.loop)} is paused until \`cryo resume\`.` : ""}`;
  });
  tx.answer = answers.join(" ");
}
