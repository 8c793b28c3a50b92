import { quote } from "shlex";
import type { Paths } from "../../chamber/paths.ts";
import { statOf } from "../../system/files.ts";
import { print, printStyled } from "../output.ts";
import { bold, dim, plain } from "../style.ts";

const FILES: [name: string, meaning: string][] = [
  ["cryo.toml", "the settings"],
  ["plan.md", "the job"],
  ["agent.sh", "the script that stood in for a model"],
  ["diary.md", "its work"],
  ["messages/inbox/archive/", "your message, archived once it was dealt with"],
  ["messages/outbox/", "the reply"],
  ["timer.json", "the schedule, which survives a crash or a reboot"],
  ["cryo.log", "the story of every session"],
];

export function printOpening({ dir }: Paths): void {
  printStyled(`${bold("cryo demo")}: an agent bakes bread, and sleeps whenever the dough needs time.`);
  printStyled(dim("The daemon is real. The agent is a shell script, not a model, so it needs no key and no network."));
  printStyled(`${dim(`Chamber: ${dir}`)}\n`);
}

export function printClosing({ dir }: Paths): void {
  const rows = FILES.filter(([name]) => statOf(`${dir}/${name}`));
  const width = Math.max(...rows.map(([name]) => name.length));
  printStyled(`${bold("Nothing is running now.")} It left plain files in ${plain(dir)}:`);
  for (const [name, meaning] of rows) printStyled(`  ${name.padEnd(width)}  ${dim(meaning)}`);
  printStyled(`\n${bold("Next")}`);
  print(`  cryo -C ${quote(dir)} history\n  cryo init    # in a folder of your own, with a real agent`);
}
