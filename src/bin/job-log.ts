// Copies a job's output to its log, masked, and then writes down its exit code. It lives as long as the job, with or
// without a daemon, so it alone still knows a key that came from the shell of the daemon that started it.

import { readFileSync, writeFileSync } from "node:fs";
import { Secrets } from "../chamber/settings/secrets.ts";

/** What the job's shell prints last. Something that the job left in the background may print more. */
const END = /\0cryo-job-ended (\d+)\n/;
const END_SO_FAR = /\0[a-z-]{0,14} ?\d{0,3}$/;
const LOST = 125;

const [exitPath = ""] = process.argv.slice(2);
const masked = new Secrets(JSON.parse(readFileSync(3, "utf8")) as string[]).stream();
let held = "";

/** A full disk must not end the job. */
function ifPossible(write: () => void): void {
  try {
    write();
  } catch {}
}

function copy(text: string, isLast: boolean): void {
  ifPossible(() => writeFileSync(1, masked(Buffer.from(text, "latin1"), isLast)));
}

// A job that is told to end may still have something to say.
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => undefined);
process.exitCode = LOST;
process.stdin.setEncoding("latin1");
process.stdin.on("end", () => copy(held, true));
process.stdin.on("data", (chunk: string) => {
  let text = held + chunk;
  const end = END.exec(text);
  if (end) {
    copy(text.slice(0, end.index), true);
    process.exitCode = Number(end[1]);
    ifPossible(() => writeFileSync(exitPath, `${end[1]}\n`));
    text = text.slice(end.index + end[0].length);
  }
  held = END_SO_FAR.exec(text)?.[0] ?? "";
  copy(text.slice(0, text.length - held.length), false);
});
