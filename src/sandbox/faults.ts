// Why a sandbox can't be made, and what to do about it.

import { readConfigFile } from "../system/files.ts";
import { findProgram } from "../system/programs.ts";

/** By the name of each one's package. */
const PROGRAMS: Record<string, string> =
  process.platform === "linux" ? { bubblewrap: "bwrap", socat: "socat", ripgrep: "rg", bash: "bash" } : {};

const INSTALLERS: Record<string, string> = {
  "apt-get": "sudo apt-get install",
  dnf: "sudo dnf install",
  pacman: "sudo pacman -S",
  zypper: "sudo zypper install",
  apk: "sudo apk add",
};

const OTHER_WAY = 'Or do without the sandbox: set permissions = "workspace" in cryo.toml.';

export function missingPrograms(searchPath: string | undefined): string | null {
  const missing = Object.entries(PROGRAMS).flatMap(([name, program]) =>
    findProgram(program, searchPath, "/") ? [] : name,
  );
  if (missing.length === 0) return null;
  const [, install] = Object.entries(INSTALLERS).find(([name]) => findProgram(name, "/usr/bin:/sbin", "/")) ?? [];
  const how = install ? `Run \`${install} ${missing.join(" ")}\`.` : "Install that with your package manager.";
  return `It needs ${missing.join(", ")}, which ${missing.length > 1 ? "are" : "is"} not on PATH. ${how}`;
}

/** Kernel settings that bar the namespaces, each with the value that does, and the one that doesn't. */
const BARS = [
  ["kernel.apparmor_restrict_unprivileged_userns", "1", "0"],
  ["kernel.unprivileged_userns_clone", "0", "1"],
  ["user.max_user_namespaces", "0", "15000"],
] as const;

/** One message, with the cause and both ways out. */
export function explainFault(cause: string, readSetting: (name: string) => string | null = kernelSetting): string {
  const isBarred = /namespace|uid map|RTM_NEWADDR|not permitted|permission denied/i.test(cause);
  const bar = BARS.find(([name, barring]) => readSetting(name) === barring);
  const fix = bar
    ? `Run \`sudo sysctl -w ${bar[0]}=${bar[2]}\`, and put that setting in a file in /etc/sysctl.d/ to keep it.`
    : "The system allows no user namespaces here, as is usual in a container. Run cryo outside it.";
  const watches =
    /^(EMFILE|ENOSPC).*, watch '/.test(cause) &&
    "Raise the kernel settings fs.inotify.max_user_instances and fs.inotify.max_user_watches with `sudo sysctl -w`.";
  return ["The sandbox can't be made.", cause.replace(/\.?$/, "."), isBarred && fix, watches, OTHER_WAY]
    .filter(Boolean)
    .join(" ");
}

function kernelSetting(name: string): string | null {
  return readConfigFile(`/proc/sys/${name.replaceAll(".", "/")}`)?.trim() ?? null;
}
