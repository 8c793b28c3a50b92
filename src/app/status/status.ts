import { keptWorktrees } from "../../chamber/git/worktrees.ts";
import { latestRecord } from "../../chamber/history.ts";
import { countMessages } from "../../chamber/mail/boxes.ts";
import { countUnread } from "../../chamber/mail/unmarked.ts";
import { tryReadPlan } from "../../chamber/plan.ts";
import { ownName } from "../../chamber/settings/config.ts";
import { isCancelled } from "../../chamber/state/load.ts";
import { tryReadTodos } from "../../chamber/todos.ts";
import type { Hold } from "../../core/claim.ts";
import { NO_COST, storedCost } from "../../core/cost.ts";
import { type Outlook, outlook } from "../../core/outlook.ts";
import { budgets, reachedLimit } from "../../core/policy/limits.ts";
import { isPastShare, nextProvider, openWindows, quotaShareOf, restOf } from "../../core/policy/providers.ts";
import { spentIn } from "../../core/policy/spend.ts";
import { wordHold } from "../../core/presenter.ts";
import { progressOf } from "../../core/progress.ts";
import { openQuestions } from "../../core/questions.ts";
import { accessFor } from "../../core/settings.ts";
import type { Session } from "../../core/state/run.ts";
import { currentSession, runOf, sessionsOf } from "../../core/state/state.ts";
import { taskOf } from "../../core/tasks/backlog.ts";
import { formatOptionalTime, formatTime } from "../../core/time/format.ts";
import { formatHours, nextWithin } from "../../core/time/hours.ts";
import type { View } from "../../core/transaction.ts";
import { isOpen, MAIN, type Sentence } from "../../core/vocabulary.ts";
import type { CostLimit, QuotaWindowInfo, RunningSession, Spent, Status } from "../../protocol/status.ts";
import { type Host, isServed } from "../host.ts";
import { gatherAttention } from "./attention.ts";
import { describeCheck, describeLoops, mainStatus } from "./loops.ts";

const NO_SCHEDULE = "The schedule was cancelled, so nothing wakes the agent. `cryo start` begins a new one.";
/** With no schedule the state is a fresh one, whose first session would look due. */
const CANCELLED: Omit<Outlook, "tasks"> = {
  phase: "stopped",
  sentences: [{ kind: "state", text: NO_SCHEDULE }],
  reason: NO_SCHEDULE,
  entries: [],
  nextWakeAt: null,
  nextRunAt: null,
};

/** The one source of status, with or without a daemon. It takes the same time at any length of history. */
export function buildStatus(host: Host): Status {
  const { chamber, isDaemon, mask } = host;
  const running = isServed(host);
  const { paths, inbox, zone } = chamber;
  const view = chamber.view();
  const { state, settings, now } = view;
  const world = chamber.world(now);
  const cancelled = !running && isCancelled(paths);
  const ahead = cancelled ? { ...CANCELLED, tasks: outlook(view, world, false).tasks } : outlook(view, world, running);
  const session = running ? currentSession(state) : null;
  const provider = settings.providers.find(({ name }) => name === session?.provider) ?? nextProvider(view, null);
  const channels = chamber.ledgers.describe(chamber.config);
  const limit = reachedLimit(view);
  const hasDied = ahead.phase === "stopped" && !cancelled && state.pid !== null && !state.byTick;
  const { condition, mode } = state.main;
  const progress = progressOf(view, ahead.tasks?.counts ?? null, () => tryReadPlan(paths));
  return {
    name: ownName(paths, chamber.config),
    dir: paths.dir,
    now: formatTime(now, zone),
    running,
    resident: isDaemon,
    resident_for: host.residentFor?.() ?? null,
    pid: isDaemon ? process.pid : null,
    last_tick: state.byTick ? formatTime(state.startedAt, zone) : null,
    phase: ahead.phase,
    paused: state.paused,
    cancelled,
    reason: mask(ahead.reason),
    outlook: ahead.sentences.map((one) => maskSentence(one, mask)),
    attention: gatherAttention({ chamber, view, world, ahead, channels, fault: host.fault(), hasDied }),
    questions: openQuestions(state.memory, world.mail).map(({ id, text, choices, askedAt, file, task }) => ({
      id,
      ...(task && { task: taskOf(state, task)?.id }),
      text,
      choices,
      asked_at: formatTime(askedAt, zone),
      file,
    })),
    session: state.sessionNumber,
    current: session && describeRunning(view, session),
    sessions: running ? sessionsOf(state).map((one) => describeRunning(view, one)) : [],
    tasks: ahead.tasks?.counts ?? null,
    progress: progress && { ...progress, text: mask(progress.text) },
    next_wake: formatOptionalTime(ahead.nextWakeAt, zone),
    next_run: formatOptionalTime(ahead.nextRunAt, zone),
    next_report: formatOptionalTime(state.report.dueAt, zone),
    retry_count: runOf(state, MAIN)?.retries ?? 0,
    agent: accessFor(settings, provider, null).agent,
    provider: provider.name || null,
    providers: settings.providers
      .filter(({ name }) => name !== "")
      .map((other) => {
        const { name } = other;
        const rest = restOf(view, null, other, now);
        return { name, resting_until: formatOptionalTime(rest?.untilAt ?? null, zone), cause: rest?.cause ?? null };
      }),
    session_timeout: settings.sessionTimeoutMs / 1000,
    inbox: inbox.size,
    outbox: countMessages(paths, paths.outbox),
    unread: countUnread(paths),
    condition:
      condition && mode === "waiting"
        ? { kind: condition.kind, text: mask(condition.text), check: describeCheck(condition.check, zone) }
        : null,
    jobs: state.jobs.map(({ id, command, startedAt }) => ({
      id,
      command: mask(command),
      started_at: formatTime(startedAt, zone),
    })),
    main_status: mainStatus(state, running),
    loops: describeLoops(chamber, running, ahead.entries),
    proposals: state.proposals.filter(isOpen).map(({ id, title, status }) => ({ id, title, status })),
    decisions: describeDecisions(view),
    channels,
    spend: describeSpend(view),
    quota_windows: describeWindows(view),
    active_hours: describeHours(view),
    validating: runOf(state, MAIN)?.record?.session ?? null,
    kept_worktrees: keptWorktrees(paths, state).length,
    limit: limit && describeLimit(view, limit),
    open_todos: tryReadTodos(paths)?.filter(({ done }) => !done).length ?? 0,
    notes: state.memory.notes.map(({ text }) => text),
    latest: latestRecord(paths),
    chat_cleared_at: formatOptionalTime(state.memory.clearedAt, zone),
  };
}

function describeDecisions({ state }: View): Status["decisions"] {
  const decisions: Status["decisions"] = {};
  for (const { id, status } of state.tools.requests)
    if (status !== "open") decisions[id] = status === "spent" ? "allowed" : status;
  for (const { id, status, note } of state.proposals) {
    if (status === "rejected" && /^Replaced by p\d+\.$/.test(note ?? "")) decisions[id] = "replaced";
    else if (status !== "pending") decisions[id] = status === "done" || status === "failed" ? "approved" : status;
  }
  return decisions;
}

function describeRunning({ settings }: View, session: Session): RunningSession {
  const { number, loop, task, isReview, trigger, startedAt } = session;
  return {
    session: number,
    loop,
    ...(task !== null && { task, stage: isReview ? "review" : "work" }),
    trigger,
    started_at: formatTime(startedAt, settings.zone),
  };
}

function maskSentence({ text, on_page, beside_wake, ...facts }: Sentence, mask: Host["mask"]): Sentence {
  return {
    ...facts,
    text: mask(text),
    on_page: on_page && mask(on_page),
    beside_wake: beside_wake && mask(beside_wake),
  };
}

function describeLimit(view: View, hold: Hold): Status["limit"] {
  const { text, on_page = text } = wordHold(view, hold);
  const shared = "scope" in hold && hold.scope === "shared";
  return { reason: text, on_page, until: formatOptionalTime(hold.untilAt, view.settings.zone), shared };
}

function describeSpend(view: View): Status["spend"] {
  const { state, settings, now } = view;
  const { limits, zone } = settings;
  const spent = (period: "day" | "month"): Spent => {
    const total = spentIn(state.spend, period, now, zone);
    return { sessions: total.sessions, tokens: total.tokens, ...storedCost(total) };
  };
  return {
    today: spent("day"),
    month: spent("month"),
    total: storedCost(state.spend.total ?? NO_COST),
    limits: {
      sessions_per_hour: limits.sessionsPerHour,
      sessions_per_day: limits.sessionsPerDay,
      cost_per_day: limits.costPerDay,
      cost_per_month: limits.costPerMonth,
      cost_total: limits.costTotal,
      tokens_per_day: limits.tokensPerDay,
      quota_share: quotaShareOf(view),
      stop_at: formatOptionalTime(limits.stopAt, zone),
    },
    cost_limits: describeCostLimits(view),
  };
}

/** The shared ones and the chamber's, then each loop's own. */
function describeCostLimits(view: View): CostLimit[] {
  const { settings, now } = view;
  return [null, ...settings.loops.filter(({ costPerDay }) => costPerDay > 0)].flatMap((spec) =>
    budgets(view, spec, now)
      .filter(({ unit, scope }) => unit === "usd" && (spec === null || scope === "loop"))
      .map(({ setting, scope, used, limit, endsAt }) => ({
        key: setting,
        scope,
        loop: spec?.name ?? null,
        used_usd: used,
        limit_usd: limit,
        resets_at: formatOptionalTime(endsAt, settings.zone),
      })),
  );
}

function describeWindows(view: View): QuotaWindowInfo[] {
  // Of several reports of one window, the fullest is the one that may hold work.
  const fullestLast = openWindows(view, view.now).sort((a, b) => a.used - b.used);
  const distinct = new Map(
    fullestLast.map((window) => [`${window.provider} ${window.program} ${window.name}`, window]),
  );
  return [...distinct.values()]
    .sort((a, b) => a.resetAt - b.resetAt)
    .map((window) => ({
      provider: window.provider || null,
      program: window.program,
      name: window.name,
      used: window.used,
      resets_at: formatTime(window.resetAt, view.settings.zone),
      past_share: isPastShare(view, window),
    }));
}

function describeHours({ settings: { activeHours, zone }, now }: View): Status["active_hours"] {
  if (!activeHours) return null;
  const startAt = nextWithin(activeHours, now, zone);
  return { hours: formatHours(activeHours), next_start: formatOptionalTime(startAt === now ? null : startAt, zone) };
}
