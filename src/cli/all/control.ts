import { askEach, printLines, refuseInSession } from "./each.ts";

export function pauseAll(): Promise<void> {
  return sendToAll("pause");
}

export function resumeAll(): Promise<void> {
  refuseInSession("resume");
  return sendToAll("resume");
}

async function sendToAll(cmd: "pause" | "resume"): Promise<void> {
  printLines(await askEach(async (call) => (await call(cmd, { all: true })).message));
  process.exit();
}
