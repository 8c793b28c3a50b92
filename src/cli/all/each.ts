import { caller } from "../../app/call.ts";
import { type KnownChamber, listedChambers, presentPaths, unlessFrozen } from "../../app/chambers.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import type { Call } from "../../protocol/requests.ts";
import { fail, print } from "../output.ts";

export const NO_CHAMBERS = "No chambers. `cryo init` and `cryo start` make one.";

export type ChamberResult<Value> = { name: string; dir: string } & ({ value: Value } | { error: string });

/** Does `work` for every chamber, `atOnce` at a time. Results are in the chambers' order, and one's failure stops no other. */
export async function inEach<Value>(
  chambers: KnownChamber[],
  work: (chamber: KnownChamber) => Promise<Value>,
  atOnce: number = chambers.length,
): Promise<ChamberResult<Value>[]> {
  const results: ChamberResult<Value>[] = [];
  const waiting = chambers.entries();
  const takeTurns = async (): Promise<void> => {
    for (const [index, chamber] of waiting) {
      const { name, dir } = chamber;
      try {
        results[index] = { name, dir, value: await work(chamber) };
      } catch (error) {
        results[index] = { name, dir, error: messageOf(error) };
      }
    }
  };
  await Promise.all(Array.from({ length: atOnce }, takeTurns));
  return results;
}

/** A request to a frozen daemon stays open, so the command must end with `process.exit`. */
export async function askEach<Value>(ask: (call: Call) => Promise<Value>): Promise<ChamberResult<Value>[]> {
  return inEach(await listedChambers(), (chamber) => {
    const paths = presentPaths(chamber);
    return unlessFrozen(paths, () => ask(caller(paths)));
  });
}

/** Names each failure, and makes the exit code 1 if there was any. */
export function reportFailures(results: ChamberResult<unknown>[]): void {
  for (const result of results) if ("error" in result) fail(`${result.name}: ${result.error}`);
}

/** A line for each chamber that has one, and `otherwise` if nothing was done at all. */
export function printLines(results: ChamberResult<string | null>[], otherwise: string = NO_CHAMBERS): void {
  const lines = results.flatMap((result) =>
    "value" in result && result.value ? `${result.name}: ${result.value}` : [],
  );
  print(lines.length > 0 || results.some((result) => "error" in result) ? lines.join("\n") : otherwise);
  reportFailures(results);
}

/** A session of any chamber counts, since `--all` takes in that chamber too. */
export function refuseInSession(command: string): void {
  if (/^\d+$/.test(process.env.CRYO_SESSION ?? ""))
    throw new CryoError("not_allowed", `${command} is a person's decision, so it is refused inside a session.`);
}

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
