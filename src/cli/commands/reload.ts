import type { Data } from "../../protocol/requests.ts";
import type { Invocation } from "../invocation.ts";
import { print, warn } from "../output.ts";

export async function reload(invocation: Invocation): Promise<void> {
  const { message, data } = await invocation.call("reload");
  if (!invocation.flag("json")) showLoaded(data);
  invocation.show(data, () => message);
}

export function showLoaded({ changes, warnings }: Data<"reload">): void {
  for (const warning of warnings) warn(warning);
  if (changes.length > 0)
    print(`Changed since the settings were last loaded:\n${changes.map((change) => `  ${change}`).join("\n")}`);
}
