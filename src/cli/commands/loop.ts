import type { LoopVerb } from "../../core/events.ts";
import { PATIENCE_MS, pollWhile } from "../../system/poll.ts";
import type { Action } from "../definition.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled, warn } from "../output.ts";
import { loopScreen, loopTable } from "../views/loops.ts";
import { showLoad } from "./reload.ts";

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
