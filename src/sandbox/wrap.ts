import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Variables } from "../agents/adapter.ts";
import { INSTALLED_AT, nodePath, ownProgramPath } from "../system/installation.ts";
import { sandboxFolder } from "./folder.ts";
import type { Sandbox } from "./sandbox.ts";

/** All that the helper is told. It goes in a variable, so that no key is written to disk or shown by `ps`. */
export interface Order extends Omit<Sandbox, "outerEnv"> {
  mark: string;
  folder: string;
  /** The library's own files. */
  vendorDir: string;
  /** Whom to ask about another host. With null, it is refused. */
  asks: { dir: string; loop: string } | null;
}

export interface Command {
  argv: string[];
  cwd: string;
  env: Variables;
}

/** The command that runs `argv` in the sandbox with just `env`, by way of a helper process. `closeSandbox` must follow its end. */
export function wrap(
  { outerEnv, ...sandbox }: Sandbox,
  { mark, asks }: Pick<Order, "mark" | "asks">,
  { argv, env }: Omit<Command, "cwd">,
): Command {
  const folder = sandboxFolder(mark);
  // Not recursive, so it fails on a folder that somebody else has made.
  mkdirSync(folder, { mode: 0o700 });
  const vendorDir = join(INSTALLED_AT, "sandbox");
  const order: Order = { ...sandbox, env, mark, asks, folder, vendorDir };
  return {
    argv: [nodePath(), ownProgramPath("sandbox"), ...argv],
    // The library makes stand-ins for a dozen files in the folder that it starts in.
    cwd: folder,
    env: { ...outerEnv, HOME: folder, TMPDIR: folder, CRYO_RUN: mark, CRYO_SANDBOX: JSON.stringify(order) },
  };
}
