// Each sandbox has a private folder while it lives. It is all that the daemon knows of one that another daemon started.

import { chmodSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readOwnFile, statOf, unless } from "../system/files.ts";
import { realPathOf } from "../system/folders.ts";
import { endTree, runTree } from "../system/process-tree.ts";

/** Its cause is `sandbox` if it could not be made, and `crash` if it had to be ended. */
export type SandboxFault = { cause: "sandbox" | "crash"; message: string };

/** Each holds the message of a fault with that cause. */
export const FAULT_FILES: Record<SandboxFault["cause"], string> = { sandbox: "fault", crash: "ended" };

/** Its path is short, since it holds sockets. */
export function sandboxFolder(mark: string): string {
  return join(realPathOf(tmpdir()) ?? tmpdir(), `cryo-${mark.replace(/\W/g, "")}`);
}

/** For after its first process has ended: clears away what a killed helper left. */
export async function closeSandbox(mark: string): Promise<SandboxFault | null> {
  const folder = sandboxFolder(mark);
  if (!statOf(folder)?.isDirectory()) return null;
  await endTree(runTree(mark));
  const [fault = null] = (["sandbox", "crash"] as const).flatMap((cause) => {
    const message = readOwnFile(join(folder, FAULT_FILES[cause]));
    return message ? { cause, message } : [];
  });
  removeFolder(folder);
  return fault;
}

/** Tools such as Go leave folders that their own user may not write. */
export function removeFolder(folder: string): void {
  const open = (path: string): void => {
    chmodSync(path, 0o700);
    for (const entry of readdirSync(path, { withFileTypes: true }))
      if (entry.isDirectory()) open(join(path, entry.name));
  };
  const remove = (): boolean => {
    rmSync(folder, { recursive: true, force: true });
    return true;
  };
  if (unless(["EACCES", "ENOTEMPTY"], remove)) return;
  open(folder);
  remove();
}
