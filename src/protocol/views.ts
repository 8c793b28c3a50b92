import { costOf } from "../core/cost.ts";
import { CryoError } from "../core/errors.ts";
import { dollars, escapeLine, oneLine } from "../core/text.ts";
import { isNearLimit } from "../core/usage.ts";
import { MAIN, type Message } from "../core/vocabulary.ts";
import type { LoopInfo } from "./loops.ts";
import type { Call, Success } from "./requests.ts";
import type { Attention, Button, CostLimit, QuotaWindowInfo, Status } from "./status.ts";
import type { TaskInfo } from "./tasks.ts";

/** How long a view's control must have stayed the same before it takes a press. A finger on its way can't stop sooner. */
export const STEADY_MS = 750;

/** The phase, with a cancel told from a stop, and a pause of `main` from a pause of everything. */
export function phaseOf({ phase, paused, cancelled, main_status, loops }: Status): string {
  if (cancelled) return "cancelled";
  if (phase === "running" && paused) return "running, then paused";
  if (phase !== "paused" || paused) return phase;
  const held = main_status === "tripped" ? "tripped" : "paused";
  return loops.length > 0 ? `main ${held}` : held;
}

/** A trip or a pause that the loop's `status` doesn't show, because a run is going on or is queued. */
export function hiddenHold({ status, paused, tripped }: LoopInfo): "tripped" | "paused" | null {
  const hold = tripped ? "tripped" : paused ? "paused" : null;
  return hold === status ? null : hold;
}

export function onPage(outlook: Status["outlook"]): string {
  return outlook.map(({ text, on_page = text }) => on_page).join(" ");
}

/** Whether the reason tells of the limit already. */
export function tellsOfLimit({ outlook }: Status): boolean {
  return outlook.some(({ kind }) => kind === "limit");
}

/** After an upgrade, the earlier daemon goes on until its session ends. */
export function requireShowable(status: Status): void {
  if (Array.isArray(status.outlook)) return;
  const advice = "It upgrades itself once no session runs, and `cryo restart` does so now.";
  throw new CryoError("failed", `The daemon still runs an earlier version of cryo. ${advice} ${status.reason}`);
}

export function buttonsOf({ actions = [] }: Attention): Button[] {
  return actions.filter((action) => "cmd" in action);
}

/** The loops and plans that a person has paused, each with the button that takes that back. They wait on nobody else. */
export function pausedWork({ main_status, loops, proposals }: Status): { text: string; resume: Button }[] {
  const paused = loops.filter((loop) => loop.paused && !loop.tripped && loop.status !== "complete");
  return [...(main_status === "paused" ? [{ name: MAIN, proposal: null }] : []), ...paused].map(
    ({ name, proposal }) => {
      const plan = proposals.find(({ id }) => id === proposal);
      const who = plan ? `Plan ${plan.id}, "${plan.title}",` : name === MAIN ? "The agent" : `Loop ${name}`;
      return { text: `${who} is paused.`, resume: resumeButton(name) };
    },
  );
}

export function resumeButton(name: string): Button {
  return { name: "resume", label: "Resume", cmd: "loop.resume", params: { name }, question: `Resume ${name}?` };
}

/** Whether it goes on by itself as planned, so that a view may say that all is well. */
export function isCalm({ phase }: Status): boolean {
  return phase === "running" || phase === "hibernating" || phase === "complete";
}

/** A message's text, with the decision that has been made since in place of the call for one. */
export function currentBody(
  { from, body, fields }: Pick<Message, "from" | "body" | "fields">,
  status: Status,
): string | null {
  const { tool_request: request, proposal } = fields;
  if (body === null || (from !== "cryo" && !proposal)) return body;
  const isOpen = (id: string): boolean =>
    status.attention.some((item) => (item.denial ?? item.id) === id && item.actions);
  // A grant that was revoked is forgotten, and so is an old decision.
  const way = (id: string): string => {
    const decision = status.decisions[id];
    return decision ? `was ${decision === "revising" ? "sent back for changes" : decision}` : "is no longer open";
  };
  if (request && !isOpen(request)) return body.replace(/Run `cryo allow .*\s*$/, `This request ${way(request)}.`);
  if (proposal && !status.proposals.some(({ id, status }) => id === proposal && status === "pending"))
    return body.replace(/ and waits for you\.\n\nRead it with .*\s*$/, `. It ${way(proposal)}.`);
  return body.replace(/^To dismiss it: `cryo deny (d\d+)`$/gm, (line, id) =>
    isOpen(id) ? line : "It has been dealt with.",
  );
}

/** `text` is what was typed into the button's form. */
export function pressButton(call: Call, { cmd, params, form }: Button, text?: string): Promise<Success> {
  return call(cmd as "ping", { ...params, ...(form && { [form.param]: text }) });
}

/** What a person can do to a task as it stands, but for approving, which belongs where its diff is shown. */
export function taskButtons({ id, status, stage }: Pick<TaskInfo, "id" | "status" | "stage">): Button[] {
  const button = (name: string, label: string, question: string): Button => ({
    name,
    label,
    cmd: `task.${name}`,
    params: { task: id },
    question,
  });
  const retry = button("retry", "Retry", `Try task ${id} again?`);
  if (status === "done" || status === "dropped") return status === "done" ? [] : [retry];
  const form = {
    title: `Write to task ${id}`,
    detail: "Its agent gets this in its next session. A task that needs you goes back to work.",
    confirm: "Send it",
    label: "Feedback",
    param: "text",
    required: true,
  };
  const isHalted = (status === "needs_you" || status === "waiting") && stage !== null && stage !== "approve";
  return [
    { ...button("send", "Send feedback", `Feedback for task ${id}:`), form },
    ...(isHalted ? [retry] : []),
    button("drop", "Drop", `Drop task ${id}? Its work stays on its branch.`),
  ];
}

export function awaitsApproval({ status, stage }: Pick<TaskInfo, "status" | "stage">): boolean {
  return status === "needs_you" && stage === "approve";
}

/** What to show a person: a denied call that became a request is shown as that request alone, until it is decided. */
export function withoutRepeats(attention: Attention[]): Attention[] {
  return attention.filter(({ kind, id }) => kind !== "denied" || id === undefined);
}

export function exhibitLine({ label, text }: { label: string; text: string }): string {
  return escapeLine(`${label}: ${text}`);
}

/** The question or the subject that a message answers, for a view to show in place of the message's own subject. */
export function answeredBy({ subject, fields }: Pick<Message, "subject" | "fields">): string | null {
  if (fields.answers) return fields.question_text ?? fields.answers;
  return fields.in_reply_to && subject.startsWith("Re: ") ? subject.slice("Re: ".length) : null;
}

/** Most subjects are a stock word, or only the body's first words. */
export function addsToBody(subject: string, body: string | null): boolean {
  const start = oneLine(body?.slice(0, 2000) ?? "");
  return !["Reply", "Message", "Question"].includes(subject) && !start.includes(subject.replace(/…$/, ""));
}

/** How one limit stands, in the words that status, reports and both views share. */
interface LimitNote {
  label: "Cost" | "Quota" | "Hours";
  text: string;
  /** It holds work, or soon will. */
  isWarning: boolean;
}

export function limitNotes({ spend, quota_windows, active_hours }: Status): LimitNote[] {
  return [
    ...spend.cost_limits.flatMap((limit) => costNote(limit, spend)),
    ...quota_windows.map((window) => windowNote(window, spend.limits.quota_share)),
    ...(active_hours ? [hoursNote(active_hours)] : []),
  ];
}

/** The chamber's own limits for a day or a month show with its spend, and as `limit` once they are reached. */
function costNote(
  { key, scope, loop, used_usd, limit_usd, resets_at }: CostLimit,
  spend: Status["spend"],
): LimitNote[] {
  const [isWarning, isReached] = [isNearLimit(used_usd, limit_usd), used_usd >= limit_usd];
  if (loop === null && resets_at !== null && (!isWarning || isReached)) return [];
  const [who, file] = {
    shared: ["Your set of chambers", "the shared config.toml"],
    chamber: ["The chamber", "cryo.toml"],
    loop: [`Loop ${loop}`, `loops/${loop}.toml`],
  }[scope];
  // What the chamber's own total lacks, this sum may lack too.
  const own = resets_at === null ? spend.total : key === "cost_per_month" ? spend.month : spend.today;
  const sum = costOf({ ...own, cost_usd: used_usd });
  const spent = `${who} has spent ${sum} of its ${key} (${dollars(limit_usd)}).`;
  const wait = `${isReached ? "It waits" : "At the limit it waits"} until ${resets_at ?? "you raise it"}.`;
  const way = `To allow more, raise it in ${file}${scope === "shared" ? "" : " and run `cryo reload`"}.`;
  return [{ label: "Cost", text: isWarning ? `${spent} ${wait} ${way}` : spent, isWarning }];
}

function windowNote(window: QuotaWindowInfo, share: number): LimitNote {
  const { provider, program, name, used, resets_at, past_share } = window;
  const state = `${provider ? `Provider ${provider}` : program} has used ${percent(used)} of its ${name} window, which resets ${resets_at}.`;
  const rest = ` That is past quota_share (${percent(share)}), so it rests until then. Your mail still runs.`;
  return { label: "Quota", text: state + (past_share ? rest : ""), isWarning: past_share };
}

function hoursNote({ hours, next_start }: NonNullable<Status["active_hours"]>): LimitNote {
  const closed = ` Until ${next_start}, only your mail or \`cryo wake\` starts one.`;
  return { label: "Hours", text: `Agents work ${hours}.${next_start ? closed : ""}`, isWarning: false };
}

function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** What sent a task's work back. */
export const ROUND_TITLES: Record<string, string> = {
  check: "The check failed",
  review: "The review asked for changes",
  conflict: "It was in conflict",
  comments: "Its pull request had comments",
};

/** The number that an item of a Markdown list was written with, such as a year. One that repeats the first means "the next". */
export function writtenNumber(list: { attrGet(name: string): unknown }, item: { info: string }): number | undefined {
  return item.info === "" || Number(item.info) === Number(list.attrGet("start") ?? 1) ? undefined : Number(item.info);
}
