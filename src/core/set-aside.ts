import { post } from "./alerts.ts";
import type { SetAside } from "./cli-files.ts";
import type { Session } from "./state/run.ts";
import { clip, escapeLine, fenced } from "./text.ts";
import { log, type Transaction } from "./transaction.ts";

export function tellSetAside(tx: Transaction, { number }: Session, { names, diff, record }: SetAside): void {
  const text = describeSetAside(names, record);
  log(tx, text);
  post(tx, {
    from: "cryo",
    subject: `Session ${number} changed an agent CLI's settings`,
    body: `${text} If you made the change yourself while the session ran, load it too.\n\n${fenced(clip(diff, 12_000), "diff")}`,
    fields: { session: String(number) },
  });
}

export function describeSetAside(names: string[], record: string): string {
  const listed = clip(names.map(escapeLine).join(", "), 500);
  return `A change to ${listed} is set aside, since it can decide what an agent may run. \`cryo reload\` loads it. To drop it, delete ${record}.`;
}
