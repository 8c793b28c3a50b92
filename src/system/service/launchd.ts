import { homedir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import * as plist from "plist";
import * as v from "valibot";
import { removeFile } from "../safe-write.ts";
import { ask } from "./command.ts";
import { bootstrap, domain, labelOf, targetOf } from "./launchctl.ts";
import { launchdAlarm } from "./launchd-alarm.ts";
import type { Manager, Service } from "./manager.ts";

const GUARDED_FOLDERS = ["Documents", "Desktop", "Downloads"];

const JobSchema = v.object({
  ProgramArguments: v.array(v.string()),
  EnvironmentVariables: v.optional(v.record(v.string(), v.string()), {}),
});

export const launchd: Manager = {
  name: "launchd",
  // It has no list of codes that are exempt from a restart.
  giveUpCode: 0,
  alarm: launchdAlarm,
  fileOf,
  render,
  companions: () => ({}),
  reload: async () => undefined,
  parse,
  returns: async () => "at your next login",
  isAvailable: async () => (await ask("launchctl", "print", domain())).ok,

  async start(id: string): Promise<void> {
    // A job that has exited stays loaded, with the file as it was then.
    await ask("launchctl", "bootout", targetOf(id));
    await ask("launchctl", "enable", targetOf(id));
    await bootstrap(fileOf(id));
  },

  async isRunning(id: string): Promise<boolean> {
    const { ok, output } = await ask("launchctl", "print", targetOf(id));
    // A job that is only about to be spawned has not exited either.
    return ok && (output.includes("state = running") || !/last exit code = \d/.test(output));
  },

  isEnabled: async (id) => (await ask("launchctl", "print", targetOf(id))).ok,

  async remove(id: string): Promise<void> {
    removeFile(fileOf(id));
    await launchdAlarm.clear(id);
    await ask("launchctl", "bootout", targetOf(id));
  },

  async removeSelf(id: string): Promise<void> {
    removeFile(fileOf(id));
    // It ends its caller and may wait for that, so the caller can't wait for it.
    execa("launchctl", ["bootout", targetOf(id)], { stdio: "ignore", detached: true, cleanup: false, reject: false });
  },

  obstacles: async (dir) =>
    GUARDED_FOLDERS.filter((name) => `${dir}/`.startsWith(`${join(homedir(), name)}/`)).map(
      (name) =>
        `macOS may keep a service out of ${name}. Move the chamber, or give ${process.execPath} Full Disk Access in System Settings.`,
    ),
};

/** With no `ProcessType`, launchd throttles the CPU and disk of the job, and so of the agent. */
function render({ id, argv, env }: Service): string {
  return plist.build({
    Label: labelOf(id),
    ProgramArguments: argv,
    EnvironmentVariables: env,
    RunAtLoad: true,
    KeepAlive: { SuccessfulExit: false },
    AbandonProcessGroup: true,
    ProcessType: "Interactive",
    ExitTimeOut: 20,
  });
}

function parse(text: string): Omit<Service, "id"> | null {
  try {
    const job = v.parse(JobSchema, plist.parse(text));
    return { argv: job.ProgramArguments, env: job.EnvironmentVariables };
  } catch {
    return null;
  }
}

function fileOf(id: string): string {
  return join(homedir(), "Library", "LaunchAgents", `${labelOf(id)}.plist`);
}
