import type { ComponentChild, VNode } from "preact";
import { printable } from "../../../core/text.ts";
import { useNow } from "../data/hooks.ts";
import { dayAndTime, relativeTime, timeInSentence } from "../format.ts";

const CODE_OR_TIME = /`([^`\n]+)`|(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d)( \((?:in [^()]+|[^()]+ ago|now)\))?/g;

/** One of cryo's own sentences, with its commands set as code and its times made readable and kept current. */
export function Sentence({ text }: { text: string }): VNode {
  const safe = printable(text);
  const parts: ComponentChild[] = [];
  let position = 0;
  for (const { 0: whole, 1: code, 2: time = "", 3: relative, index } of safe.matchAll(CODE_OR_TIME)) {
    if (!code && Number.isNaN(Date.parse(time))) continue;
    parts.push(safe.slice(position, index));
    parts.push(code ? <code>{code}</code> : timeInSentence(time));
    if (relative) parts.push(" (", <Relative time={time} />, ")");
    position = index + whole.length;
  }
  return <>{[...parts, safe.slice(position)]}</>;
}

/** `whenPast` stands in for a time that was meant to lie ahead. */
export function Relative({ time, whenPast }: { time: string; whenPast?: string }): VNode {
  const now = useNow(Math.abs(Date.parse(time) - Date.now()) < 120_000 ? 1000 : 15_000);
  return (
    <time dateTime={time} title={dayAndTime(time)}>
      {whenPast && Date.parse(time) < now + 1000 ? whenPast : relativeTime(time, now)}
    </time>
  );
}

const TONES: Record<string, string[]> = {
  good: ["ok", "done", "complete"],
  busy: ["running", "approved"],
  calm: ["hibernating"],
  warn: ["pending", "revising", "waiting", "paused", "held", "backoff", "interrupted"],
  bad: ["failed", "timeout", "tripped", "stopped"],
};

/** The class that colours a phase, an outcome or a status. */
export function toneOf(state: string): string {
  return `tone-${Object.keys(TONES).find((tone) => TONES[tone]?.includes(state)) ?? "plain"}`;
}

export function Badge({ state }: { state: string }): VNode {
  return <span class={`badge ${toneOf(state)}`}>{state}</span>;
}
