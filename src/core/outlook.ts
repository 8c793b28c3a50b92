import { type AgendaEntry, agenda, PAUSED, soonest } from "./agenda.ts";
import type { Hold } from "./claim.ts";
import type { World } from "./events.ts";
import { healthHold, retryOf } from "./health.ts";
import { isFinished } from "./leaving.ts";
import { awaitedCondition } from "./main/condition.ts";
import { openReminders } from "./main/reminders.ts";
import { reachedLimit } from "./policy/limits.ts";
import { DAEMON_DIED, wordHold } from "./presenter.ts";
import { describeCounts, loopOrTask, ownerOf, titleOfLoop } from "./record-text.ts";
import { takesFolder } from "./runs/slots.ts";
import type { Check, Session } from "./state/run.ts";
import { currentSession, loopOf, runOf, sessionOf, sessionsOf } from "./state/state.ts";
import { NO_BACKLOG, type Standing, standings } from "./tasks/backlog.ts";
import { plural } from "./text.ts";
import { formatRelative } from "./time/duration.ts";
import { formatTime } from "./time/format.ts";
import { type View, when } from "./transaction.ts";
import type { Sentence } from "./vocabulary.ts";
import { isTaskLoop, MAIN, type Phase, type TaskStatus, WHY } from "./vocabulary.ts";

/** What the chamber is doing or waiting for, read from the agenda that the scheduler itself follows. */
export interface Outlook {
  phase: Phase;
  sentences: Sentence[];
  /** The sentences as one text. */
  reason: string;
  entries: AgendaEntry[];
  /** Null where tasks are off. */
  tasks: { all: Standing[]; counts: Record<TaskStatus, number> } | null;
  nextWakeAt: number | null;
  nextRunAt: number | null;
}

export function outlook(view: View, world: World, isRunning: boolean): Outlook {
  const running = isRunning ? sessionOf(view.state, MAIN) : null;
  const session = running?.untrusted ? null : running;
  const entries = agenda(view, world).filter(({ spec }) => spec.name !== MAIN || !session);
  const main = soonest(entries.filter(({ spec }) => spec.name === MAIN));
  const [phase, ...said] = isRunning ? whileRunning(view, world, entries, main) : whileStopped(view, world);
  const tasks = view.settings.tasks && countTasks(view, world);
  const backlog = tasks && `Tasks: ${describeCounts(tasks.counts) || "none yet. `cryo task add` adds one"}.`;
  const sentences = [...said, backlog].flatMap((one): Sentence[] =>
    one ? [typeof one === "string" ? { kind: "state", text: one } : one] : [],
  );
  const reason = sentences.map(({ text }) => text).join(" ");
  const sayAt = openReminders(view.state.main, world.reminders).find(({ say }) => say)?.dueAt;
  const nextWakeAt = session ? (session.hibernate?.wakeAt ?? null) : (main?.startAt ?? null);
  const runAt = soonest(entries)?.startAt ?? nextWakeAt;
  const times = [runAt, sayAt, ...checkRetries(view, tasks?.all ?? [])].filter((at) => typeof at === "number");
  const nextRunAt = times.length > 0 ? Math.min(...times) : null;
  return { phase, sentences, reason, entries, tasks, nextWakeAt, nextRunAt };
}

/** A task's check needs no turn, so the agenda doesn't have it. */
function checkRetries({ state, now }: View, all: Standing[]): number[] {
  return all.flatMap(({ loop, status }) => {
    const run = status === "waiting" && !state.paused && !loopOf(state, loop)?.pausedBy ? runOf(state, loop) : null;
    return run?.setback && run.dueAt > now && (run.stage === "validate" || run.stage === "land") ? run.dueAt : [];
  });
}

function countTasks(view: View, { backlog = NO_BACKLOG }: World): Outlook["tasks"] {
  const all = [...standings(view, backlog).values()];
  const counts = { queued: 0, working: 0, waiting: 0, needs_you: 0, done: 0, dropped: 0 };
  for (const { status } of all) counts[status] += 1;
  return { all, counts };
}

type Said = Sentence | string | false | null | undefined;
type Verdict = [phase: Phase, ...said: Said[]];

function held(view: View, hold: Hold): Sentence {
  const [words, limit] = [wordHold(view, hold), reachedLimit(view)];
  const kind = limit && wordHold(view, limit).text === words.text ? "limit" : "hold";
  return { kind, ...words, ...naming(view, hold.untilAt) };
}

function naming({ settings }: View, at: number | null): Pick<Sentence, "until"> {
  return at === null ? {} : { until: formatTime(at, settings.zone) };
}

function whileStopped(view: View, world: World): Verdict {
  const { byTick, startedAt, pid, main } = view.state;
  const { count } = world.mail;
  // Mail reopens the plan only once something is there to deliver it.
  if (isFinished(view, { ...world, mail: { ...world.mail, count: 0, strangers: undefined, settlesAt: null } })) {
    const deliverer = byTick ? "the next `cryo tick`" : "`cryo start`";
    const waiting = `It has ${plural(count, "new message")}, which ${deliverer} delivers.`;
    return ["complete", `The plan is complete. ${count > 0 ? waiting : "`cryo start` reopens it."}`];
  }
  const plan = main.mode === "complete" ? "The plan is complete, but other work remains. " : "";
  if (byTick) {
    const last = when(view, startedAt);
    return [
      "stopped",
      `${plan}No daemon is running. The next \`cryo tick\` runs what is due; the last was at ${last}.`,
    ];
  }
  const stopped = "The daemon is not running, so nothing wakes the agent. Run `cryo start`.";
  return ["stopped", plan + (pid === null ? stopped : DAEMON_DIED)];
}

function whileRunning(view: View, world: World, entries: AgendaEntry[], main: AgendaEntry | undefined): Verdict {
  const { state, now } = view;
  const check = state.checks.find((one) => takesFolder(one) || one.kind === "land");
  const [session, retry] = [currentSession(state), retryOf(state)];
  if (session) return ["running", describeSession(session, now), describeOthers(sessionsOf(state), session)];
  if (check && isTaskLoop(check.loop))
    return ["running", `${titleOfLoop(check.loop)} is ${TASK_CHECKS[check.kind] ?? "being checked"}.`];
  if (check)
    return [
      "running",
      `${check.loop === MAIN ? "The agent has called the plan complete, and cryo" : `Loop ${check.loop}`} is running its ${check.kind === "prepare" ? "setup" : check.kind} command.`,
    ];
  if (state.paused) return ["paused", held(view, PAUSED)];
  const mainHold = healthHold(MAIN, state.main);
  const loopsGoOn = view.settings.loops.length > 0 && "That holds only main: the loops go on.";
  if (mainHold) return ["paused", held(view, mainHold), loopsGoOn];

  const isWanted = ({ dueAt, trigger }: AgendaEntry): boolean => dueAt <= now || trigger === "retry";
  const waiting = soonest(
    entries.filter(
      (entry) => isWanted(entry) && entry.hold && entry.hold.kind !== "paused" && entry.hold.kind !== "tripped",
    ),
  );
  if (waiting?.hold) return ["held", held(view, waiting.hold)];
  if (retry && main?.startAt) {
    const text = `The next try is at ${when(view, main.startAt)}; \`cryo wake\` tries now.`;
    return [
      "backoff",
      retry.reason.replace(/(?<![.!?…])$/, "."),
      { kind: "state", text, ...naming(view, main.startAt) },
    ];
  }
  if (isFinished(view, world)) return ["complete", "The plan is complete, and the daemon is finishing."];
  return ["hibernating", ...describeWait(view, world, entries, main)];
}

const TASK_CHECKS: Partial<Record<Check["kind"], string>> = { prepare: "being set up", land: "landing" };

function describeOthers(sessions: Session[], current: Session): Said {
  const others = sessions.filter((session) => session !== current);
  const named = others.map((session) => `session ${session.number} of ${ownerOfSession(session)}`);
  const listed = named.length > 3 ? `${named.length} more sessions` : named.join(", ");
  return others.length > 0 && `Also running: ${listed}.`;
}

function ownerOfSession({ loop, task, isReview }: Session): string {
  return task === null ? loopOrTask(loop) : ownerOf({ loop, task, stage: isReview ? "review" : null });
}

function describeSession(session: Session, now: number): string {
  const { number, loop, task, trigger, startedAt, hibernate } = session;
  const state = hibernate ? "has hibernated and is exiting" : "is running";
  return `Session ${number}${loop === MAIN ? "" : ` of ${ownerOfSession(session)}`} ${state}. It started ${formatRelative(startedAt, now).replace(/^now$/, "just now")}${task === null ? `: ${WHY[trigger]}` : ""}.`;
}

function describeWait(
  view: View,
  { mail, reminders }: World,
  entries: AgendaEntry[],
  main: AgendaEntry | undefined,
): Said[] {
  const { state, settings } = view;
  const condition = awaitedCondition(state);
  const asleep = (wake: string | null): string => {
    const events = [
      condition &&
        (condition.kind === "file" ? `${condition.text} appears or changes` : `\`${condition.text}\` succeeds`),
      main && wake && `${wake}${main.trigger === "wake" ? "" : `: ${WHY[main.trigger]}`}`,
      state.jobs.length > 0 && "a job ends",
    ].filter(Boolean);
    return events.length > 0 ? `Asleep until ${events.join(", or until ")}.` : otherwise;
  };
  const otherwise =
    state.main.mode === "complete"
      ? "The plan is complete, but other work remains."
      : `Asleep until ${settings.watchInbox ? "mail arrives" : "`cryo wake`"}.`;
  const loop = soonest(
    entries.filter(({ spec, startAt }) => spec.name !== MAIN && !isTaskLoop(spec.name) && startAt !== null),
  );
  const taskAt = soonest(entries.filter(({ spec }) => isTaskLoop(spec.name)))?.startAt;
  const sayAt = openReminders(state.main, reminders).find(({ say }) => say)?.dueAt;
  const hold = main?.hold ?? reachedLimit(view);
  return [
    main?.startAt
      ? { kind: "state", text: asleep(when(view, main.startAt)), beside_wake: asleep("the next wake") }
      : asleep(null),
    hold && held(view, hold),
    loop?.startAt
      ? {
          kind: "state",
          text: `Loop ${loop.spec.name} runs at ${when(view, loop.startAt)}.`,
          ...naming(view, loop.startAt),
        }
      : null,
    taskAt ? { kind: "state", text: `The next task goes on at ${when(view, taskAt)}.`, ...naming(view, taskAt) } : null,
    sayAt ? { kind: "state", text: `A reminder goes out at ${when(view, sayAt)}.`, ...naming(view, sayAt) } : null,
    mail.count > 0 &&
      !settings.watchInbox &&
      `${plural(mail.count, "message")} waiting, as watch_inbox is off; \`cryo wake\` delivers them now.`,
  ];
}
