import { CryoError } from "../../core/errors.ts";
import { printable } from "../../core/text.ts";
import type { Data, Success } from "../../protocol/requests.ts";
import { PATIENCE_MS, pollWhile } from "../../system/poll.ts";
import { confirm } from "../input.ts";
import type { Invocation } from "../invocation.ts";
import { print, warn } from "../output.ts";

export async function pause({ call }: Invocation): Promise<void> {
  print((await call("pause")).message);
}

export async function resume({ call }: Invocation): Promise<void> {
  print((await call("resume")).message);
}

/** Returns once the sessions are over, so that a script can rely on it. */
export async function abort({ call }: Invocation): Promise<void> {
  const running = async (): Promise<number[]> => (await call("status")).data.sessions.map(({ session }) => session);
  const ended = await running();
  print((await call("abort")).message);
  await pollWhile(async () => (await running()).some((session) => ended.includes(session)), PATIENCE_MS);
}

export async function reload(invocation: Invocation): Promise<void> {
  const seen = invocation.flag("setAside") ? await reviewSetAside(invocation) : null;
  showLoad(invocation, await invocation.call("reload", { set_aside: seen }));
}

/** Nothing is cut or masked here, as it is in a notice, since the person is to judge all that would run. */
async function reviewSetAside({ paths }: Invocation): Promise<string> {
  const { digestOf, waitingChanges } = await import("../../chamber/settings/set-aside.ts");
  const { diffOf, headingOf } = await import("../../chamber/settings/versions.ts");
  const changes = waitingChanges(paths);
  if (changes.length === 0) throw new CryoError("not_found", "No change is set aside.");
  for (const change of changes)
    process.stderr.write(`${headingOf(change)}\n${printable(await diffOf(paths, change))}\n`);
  if (!(await confirm("Load these changes? They can run with all your rights.", 'a "y" on stdin')))
    throw new CryoError("failed", "Nothing was loaded.");
  return digestOf(changes);
}

/** Prints the answer to any request that loads the settings. */
export function showLoad(invocation: Invocation, { message, data }: Success<Data<"reload">>): void {
  if (!invocation.flag("json")) showLoaded(data);
  invocation.show(data, () => message);
}

export function showLoaded({ changes, warnings }: Data<"reload">): void {
  for (const warning of warnings) warn(warning);
  if (changes.length > 0)
    print(`Changed since the settings were last loaded:\n${changes.map((change) => `  ${change}`).join("\n")}`);
}
