import { healthOf } from "../../core/health.ts";
import { accessFor, type LoopSpec } from "../../core/settings.ts";
import type { Session } from "../../core/state/run.ts";
import type { ToolRequest } from "../../core/state/state.ts";
import { oneLine, plural } from "../../core/text.ts";
import type { View } from "../../core/transaction.ts";
import { clipBytes, lines } from "./text.ts";

const SHOWN_SUMMARIES = 3;
const SHOWN_REQUESTS = 5;

/** What the settings let a known agent use. cryo restricts no other. */
export function allowedLines({ settings }: View, session: Session, spec: LoopSpec | null): string {
  const provider = settings.providers.find(({ name }) => name === session.provider) ?? settings.providers[0];
  const { permissions, tools, paths } = accessFor(settings, provider, spec);
  if (!session.isKnown || permissions === "full") return "";
  const listed = (items: string[]): string => clipBytes(oneLine(items.join(", ")), 1000);
  return lines([
    tools.length > 0 && `You are also allowed these tools and commands: ${listed(tools)}`,
    paths.length > 0 && `Outside this folder you may use: ${listed(paths)}`,
    "If a call is denied, don't work around it. Do what you can without it, and say what you need.\n",
  ]);
}

export function stuckNotice({ state }: View, { loop }: Session): string {
  const stall = healthOf(state, loop)?.stall;
  if (!stall || (!stall.isStuck && stall.sessions > 0)) return "";
  return lines([
    `STUCK: ${stall.isStuck ? plural(stall.sessions, "session") : "Your last sessions"} in a row made no progress. Don't do the same again. Change course, or ask the user with \`cryo-agent reply --question\`. If there is truly nothing to do, hibernate with --quiet. The latest were:`,
    ...stall.summaries.slice(-SHOWN_SUMMARIES).map((summary) => `- ${clipBytes(summary, 400)}`),
  ]);
}

/** Where the latest of this loop's denied calls stand, so that it neither tries one again in vain nor misses a grant. */
export function requestNotices({ state }: View, { loop, grants }: Session): string[] {
  const fate = ({ id, status, reason }: ToolRequest): string | null => {
    if (status === "open") return "The user has been asked, and has not decided yet, about";
    if (status === "denied")
      return `The user has denied this${reason ? ` (${clipBytes(oneLine(reason), 500)})` : ""}, so don't try it again`;
    const grant = grants.find((one) => one.id === id);
    return grant ? `The user has allowed this${grant.onceFor === null ? "" : ", for this session only"}` : null;
  };
  const own = state.tools.requests.filter((request) => request.loop === loop && fate(request) !== null);
  const latest = (isOpen: boolean): ToolRequest[] =>
    own.filter(({ status }) => (status === "open") === isOpen).slice(-SHOWN_REQUESTS);
  return [...latest(false), ...latest(true)].map(
    (request) => `${fate(request)}: ${clipBytes(oneLine(request.rule), 200)}`,
  );
}
