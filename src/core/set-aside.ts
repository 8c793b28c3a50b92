import { knownAgentOf } from "./agent-program.ts";
import { post } from "./alerts.ts";
import { cliFiles, type SetAside } from "./cli-files.ts";
import { accessFor, type Settings } from "./settings.ts";
import type { Session } from "./state/run.ts";
import { clip, escapeLine, fenced } from "./text.ts";
import { log, type Transaction } from "./transaction.ts";

export function cliFilesOf(settings: Settings): string[] {
  const agents = settings.providers.flatMap((provider) =>
    [null, ...settings.loops].map((loop) => knownAgentOf(accessFor(settings, provider, loop).agent)),
  );
  return cliFiles(agents.includes("gemini"));
}

/** With no session, it was a check's or a job's, or was found while a sandbox was still open. */
export function tellSetAside(tx: Transaction, session: Session | null, { names, diff, record }: SetAside): void {
  const text = describeSetAside(names, record);
  const what = session?.isSandboxed === false ? "an agent CLI's settings" : "what runs outside the sandbox";
  log(tx, text);
  post(tx, {
    from: "cryo",
    subject: `${session ? `Session ${session.number}` : "Sandboxed work"} changed ${what}`,
    body: `${text} If you made the change yourself while the ${session ? "session" : "work"} ran, load it too.\n\n${fenced(clip(diff, 12_000), "diff")}`,
    fields: session ? { session: String(session.number) } : {},
  });
}

export function describeSetAside(names: string[], record: string): string {
  const listed = clip(names.map(escapeLine).join(", "), 500);
  return `A change to ${listed} is set aside, since it can decide what an agent may run. \`cryo reload --set-aside\` shows it, and asks whether to load it. To drop it, delete ${record}.`;
}
