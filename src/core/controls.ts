import { CryoError } from "./errors.ts";
import type { EventOf } from "./events.ts";
import { liftKeyRests } from "./policy/providers.ts";
import { log, type Turn } from "./turn.ts";
import { MAIN } from "./vocabulary.ts";

/** A person's `cryo start` reopens a complete plan, which a daemon that merely comes back does not. */
export function start({ state: { main }, settings, now }: Turn): void {
  if (main.mode === "complete") Object.assign(main, { mode: settings.hasPlan ? "due" : "idle", sinceAt: now });
}

export function wake(turn: Turn, { force }: EventOf<"wake">): void {
  const { main } = turn.state;
  main.request = { askedAt: main.request?.askedAt ?? turn.now, force: force || main.request?.force === true };
  liftKeyRests(turn);
  log(turn, force ? "forced wake requested" : "wake requested");
}

export function pause(turn: Turn): void {
  const { state } = turn;
  state.paused = true;
  log(turn, "paused");
  const running = state.session ? ` Session ${state.session.number} will finish; \`cryo abort\` ends it now.` : "";
  turn.answer = `Paused. Nothing new starts until \`cryo resume\`.${running}`;
}

export function resume(turn: Turn): void {
  const { state } = turn;
  state.paused = false;
  resumeMain(turn);
  for (const loop of state.loops) if (loop.pausedBy === "abort") loop.pausedBy = null;
  liftKeyRests(turn);
  log(turn, "resumed");
  const tripped = state.loops.filter((loop) => loop.tripped);
  turn.answer = [
    "Resumed.",
    ...tripped.map(({ name }) => `Loop ${name} is tripped: \`cryo loop resume ${name}\`.`),
  ].join(" ");
}

export function resumeMain({ state: { main }, now }: Turn): void {
  if (main.tripped && main.retry) main.retry.dueAt = now;
  Object.assign(main, { paused: false, tripped: false, strikes: 0 });
}

export function abort(turn: Turn, { ending }: EventOf<"abort">): void {
  const { session, main, loops } = turn.state;
  if (!session) throw new CryoError("no_session", "No session is running. `cryo pause` keeps new ones from starting.");
  turn.effects.push({ type: "session.end", ending });
  turn.answer = `Ending session ${session.number}.`;
  if (ending === "dismiss") return;
  // Stored now, so that the pause holds even if the daemon dies before the session has ended.
  if (session.loop === MAIN) main.paused = true;
  for (const loop of loops) if (loop.name === session.loop) loop.pausedBy ??= "abort";
  turn.answer += ` ${session.loop} is paused until \`cryo resume\`.`;
}
