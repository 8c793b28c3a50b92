import { chamberWithId } from "../../app/chambers.ts";
import { chamberId } from "../../chamber/home.ts";
import type { Paths } from "../../chamber/paths.ts";
import { ALL, linkTo, runningServer } from "../../web/server/site.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled } from "../output.ts";
import { table } from "../style.ts";

export async function add(invocation: Invocation): Promise<void> {
  const params = { name: invocation.args[0] ?? "", loop: invocation.text("loop"), trusted: invocation.flag("trusted") };
  const { message, data } = await invocation.call("hook.add", params);
  const address = await addressOf(invocation.paths, data);
  const use = "Send it as a bearer or as ?token=, or give it to GitHub as the secret. It is not shown again.";
  invocation.show(data, () => `${message}\nAddress: ${address}\nToken: ${data.token}\n${use}`);
}

export async function list(invocation: Invocation): Promise<void> {
  const { data: hooks } = await invocation.call("hook.list");
  if (invocation.flag("json")) return printJson(hooks);
  if (hooks.length === 0) return print("There are no hooks. `cryo hook add NAME` makes one.");
  const rows = hooks.map(({ name, path, loop, trusted }) => [
    name,
    path,
    pathOnAll(invocation.paths, name),
    trusted ? "yes" : "no",
    loop === null ? "sends mail" : `runs loop ${loop}`,
  ]);
  printStyled(table(["HOOK", "ADDRESS", "UNDER web --all", "TRUSTED", "DOES"], rows));
}

export async function remove({ call, args: [name = ""] }: Invocation): Promise<void> {
  print((await call("hook.remove", { name })).message);
}

/** On the chamber's own server, or else on the one for all, which knows a chamber once its settings have been loaded. */
async function addressOf(paths: Paths, { name, path }: { name: string; path: string }): Promise<string> {
  const own = await runningServer(paths);
  if (own) return new URL(path, linkTo(own, "")).href;
  const all = chamberWithId(chamberId(paths)) && (await runningServer(ALL));
  if (all) return new URL(pathOnAll(paths, name), linkTo(all, "")).href;
  return `${path} on the web server, which \`cryo web\` starts`;
}

function pathOnAll(paths: Paths, name: string): string {
  return `/hooks/${chamberId(paths)}/${name}`;
}
