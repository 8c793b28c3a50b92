import { cpus } from "node:os";
import { checkpoint } from "./checkpoint.ts";
import { note, status } from "./commands.ts";
import { burst, flood, idle } from "./footprint.ts";
import { ps } from "./many.ts";
import { prompt } from "./prompt.ts";
import { oldSession, search } from "./records.ts";
import { sandboxStart, sandboxWork } from "./sandbox.ts";
import { oldChat, oldMessage, oldStatus, oldWait, watch } from "./size.ts";
import { coldMail } from "./sleeping.ts";
import { taskList, tasks, workingCopy } from "./tasks.ts";
import { mail, roundTrip, wake } from "./waking.ts";

const BENCHMARKS = {
  note,
  status,
  mail,
  coldMail,
  roundTrip,
  wake,
  burst,
  flood,
  idle,
  oldMessage,
  oldStatus,
  oldWait,
  oldChat,
  oldSession,
  search,
  watch,
  checkpoint,
  ps,
  prompt,
  sandboxStart,
  sandboxWork,
  tasks,
  workingCopy,
  taskList,
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const unknown = chosen.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown || process.platform !== "linux") {
  console.error(`The benchmark needs Linux, and takes any of: ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}

// Markdown, to be pasted into docs/contributing.md.
console.log(`Node ${process.version}, on ${cpus().length} × ${cpus()[0].model}.\n`);
console.log("| Figure | Result | Target |\n|---|---|---|");
for (const name of chosen) {
  for (const { figure, result, target, met } of await BENCHMARKS[name]()) {
    console.log(`| ${figure.replace(/^ +/, "… ")} | ${result} | ${met ? "" : "**Missed:** "}${target} |`);
  }
}
