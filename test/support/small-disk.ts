import { closeSync, cpSync, mkdirSync, openSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { onTestFinished } from "vitest";
import { unless } from "../../src/system/files.ts";

const NAMESPACE = process.getuid() === 0 ? ["-m"] : ["-rm"];

const trial = await execa("unshare", [...NAMESPACE, "mount", "-t", "tmpfs", "none", "/tmp"], { reject: false });
export const NO_SMALL_DISK =
  trial.failed && `A full disk was NOT tested, since no tmpfs can be mounted: ${trial.stderr || trial.shortMessage}`;

/** Copies a chamber to a 1 MB tmpfs that only a mount namespace of this test can see. */
export async function moveToSmallDisk(chamber) {
  const disk = join(chamber.root, "disk");
  mkdirSync(disk);
  const script = 'mount -t tmpfs -o size=1m none "$1" && echo ready && exec sleep 600';
  const holder = execa("unshare", [...NAMESPACE, "sh", "-c", script, "sh", disk], {
    env: { TEST_ROOT: chamber.root },
    reject: false,
  });
  await new Promise((ready, fail) => {
    holder.stdout.once("data", ready);
    holder.then(({ stderr }) => fail(new Error(`The small disk was not mounted: ${stderr}`)));
  });
  const nsenter = (await execa("sh", ["-c", "command -v nsenter"])).stdout;
  const enter = ["-t", String(holder.pid), "-m", ...(process.getuid() === 0 ? [] : ["-U", "--preserve-credentials"])];

  // From outside, the disk is reached through the root of a process that is inside.
  const outside = `/proc/${holder.pid}/root${disk}`;
  cpSync(chamber.dir, join(outside, "chamber"), { recursive: true });
  chamber.dir = join(outside, "chamber");
  const env = { ...chamber.env, XDG_STATE_HOME: join(disk, "state") };
  chamber.run = (program, args) =>
    execa(nsenter, [...enter, process.execPath, program, "-C", join(disk, "chamber"), ...args], {
      env,
      extendEnv: false,
      reject: false,
      stdin: "ignore",
    });
  // An open file keeps its room, so the disk stays full whatever cryo removes.
  const held = [];
  const letGo = () => {
    for (const fd of held.splice(0)) closeSync(fd);
  };
  onTestFinished(letGo);
  return {
    holderPid: holder.pid,
    fill() {
      for (const entry of readdirSync(outside, { recursive: true, withFileTypes: true }))
        if (entry.isFile()) unless(["ENOENT"], () => held.push(openSync(join(entry.parentPath, entry.name))));
      try {
        writeFileSync(join(outside, "filler"), Buffer.alloc(2 ** 21), { flag: "a" });
      } catch (error) {
        if (error.code !== "ENOSPC") throw error;
      }
    },
    free() {
      letGo();
      rmSync(join(outside, "filler"));
    },
  };
}
