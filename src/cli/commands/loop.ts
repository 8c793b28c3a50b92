import type { LoopVerb } from "../../core/events.ts";
import { oneLine, plural } from "../../core/text.ts";
import type { KeptWorktree } from "../../protocol/loops.ts";
import { PATIENCE_MS, pollWhile } from "../../system/poll.ts";
import type { Action } from "../definition.ts";
import { LOOP_FLAGS, type LoopFlag } from "../definitions/loop-flags.ts";
import { confirm, textOf } from "../input.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled, warn } from "../output.ts";
import { loopScreen, loopTable } from "../views/loops.ts";
import { showLoad } from "./control.ts";

export async function list(invocation: Invocation): Promise<void> {
  const { data: loops } = await invocation.call("loop.list");
  if (invocation.flag("json")) return printJson(loops);
  if (loops.length === 0) print("There are no loops. `cryo loop add --help` shows how to add one.");
  else printStyled(loopTable(loops, Date.now()));
  // A loop whose file has not been loaded is missing from the list.
  const { attention } = (await invocation.call("status")).data;
  for (const { kind, text } of attention) if (kind === "settings") warn(text);
}

export async function show(invocation: Invocation): Promise<void> {
  const { data } = await invocation.call("loop.show", { name: invocation.args[0] ?? "" });
  if (invocation.flag("json")) printJson(data);
  else printStyled(loopScreen(data, Date.now()));
}

export async function remove(invocation: Invocation): Promise<void> {
  showLoad(invocation, await invocation.call("loop.remove", { name: invocation.args[0] ?? "" }));
}

/** `stop` returns once the loop is at rest, so that a script can rely on it. */
export function control(verb: LoopVerb): Action {
  return async ({ call, args: [name = ""] }) => {
    const { message } = await call(`loop.${verb}`, { name });
    const isWorking = async (): Promise<boolean> => {
      const { running, current, loops } = (await call("status")).data;
      return (
        running && (current?.loop === name || loops.some((loop) => loop.name === name && loop.status === "running"))
      );
    };
    if (verb === "stop") await pollWhile(isWorking, PATIENCE_MS);
    print(message);
  };
}

export async function add(invocation: Invocation): Promise<void> {
  const keys: Record<string, unknown> = {};
  for (const flag of LOOP_FLAGS) {
    const value = [flag.flag, ...flag.aliases]
      .map((spelling) => flagValue(invocation, spelling, flag))
      .find((given) => given !== undefined);
    if (value === undefined) continue;
    const [key = "", inner] = flag.key.split(".");
    keys[key] = inner ? { ...(keys[key] as object | undefined), [inner]: value } : value;
  }
  if (keys.prompt === "-") keys.prompt = await textOf(["-"]);
  if (keys.prompt !== undefined) keys.deliver = true;
  const name = invocation.args[0] ?? "";
  showLoad(invocation, await invocation.call("loop.add", { name, keys, replace: invocation.flag("replace") }));
}

/** Values are checked where those of a file are, so that both give the same errors. */
function flagValue(invocation: Invocation, spelling: string, { value }: LoopFlag): unknown {
  const name = spelling.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
  if (value === "") return invocation.flag(name) || undefined;
  if (value === "<count>") return invocation.count(name);
  if (value === "<usd>") return numberOrText(invocation.text(name));
  return value.endsWith("...>") ? invocation.list(name)?.flatMap(splitList) : invocation.text(name);
}

/** What is no plain number stays text, for the schema to refuse. */
function numberOrText(text: string | undefined): number | string | undefined {
  return text !== undefined && /^\d*\.?\d+$/.test(text) ? Number(text) : text;
}

/** Commas part a list as spaces do, except in an entry with brackets, such as "*.{md,txt}". */
function splitList(entry: string): string[] {
  return /[{[(]/.test(entry) ? [entry] : entry.split(",").map((part) => part.trim());
}

/** Removes by name, so that one which is kept while the question is open does not go unseen. */
export async function prune(invocation: Invocation): Promise<void> {
  const { data: kept } = await invocation.call("loop.prune", {});
  const isJson = invocation.flag("json");
  if (kept.length === 0 || (isJson && !invocation.flag("yes")))
    return invocation.show(kept, () => "No worktrees are kept.");
  if (!isJson) print(kept.map(({ dir, reason }) => `${dir}: ${oneLine(reason ?? "it holds no work")}`).join("\n"));
  const question = `Remove ${plural(kept.length, "worktree")}, and lose any work there that is on no branch?`;
  if (!invocation.flag("yes") && !(await confirm(question, "--yes"))) return print("Nothing was removed.");
  const results: KeptWorktree[] = [];
  for (const { name } of kept) {
    const { message, data } = await invocation.call("loop.prune", { worktree: name });
    results.push(...data);
    if (!isJson) print(message);
  }
  if (isJson) printJson(results);
}
