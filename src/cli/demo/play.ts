import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { execa, type Result } from "execa";
import type { Paths } from "../../chamber/paths.ts";
import { CryoError } from "../../core/errors.ts";
import { connect } from "../../protocol/client.ts";
import type { ChamberEvent } from "../../protocol/events.ts";
import { programPath } from "../../system/installation.ts";
import { createFile } from "../../system/safe-write.ts";
import { answeringPid } from "../lifecycle/detach.ts";
import { printStyled } from "../output.ts";
import { narrator } from "./narrator.ts";

const QUESTION = "Could it have seeds on top?\n";
const ASK_AFTER_SESSION = 2;
const ASK_DELAY_MS = 1200;
/** Far more than the story takes, so that only a broken one meets it. */
const TIMEOUT_MS = 120_000;

/** Runs the chamber to completion, or until `interrupted`, and tells what happens. No process outlives it. */
export async function play(paths: Paths, stateHome: string, interrupted: AbortSignal): Promise<void> {
  const ending = new AbortController();
  const signal = AbortSignal.any([interrupted, ending.signal]);
  const cryo = (...args: string[]): Promise<Result> =>
    execa(process.execPath, [programPath("cryo"), "-C", paths.dir, ...args], {
      env: { XDG_STATE_HOME: stateHome, CRYO_NO_SERVICE: "1", CRYO_SESSION: undefined },
      stdio: ["ignore", "ignore", "pipe"],
      cancelSignal: signal,
      timeout: TIMEOUT_MS,
      // The daemon ends its session's processes first.
      forceKillAfterDelay: 20_000,
      reject: false,
    });
  const narrate = narrator();
  let mishap: unknown = null;

  async function show(event: ChamberEvent): Promise<void> {
    for (const line of narrate(event)) printStyled(line);
    if (event.event !== "session.ended" || event.session !== ASK_AFTER_SESSION) return;
    await delay(ASK_DELAY_MS, null, { signal });
    createFile(join(paths.inbox, "question.md"), QUESTION);
  }

  function giveUp(error: unknown): void {
    mishap ??= error;
    ending.abort();
  }

  /** The chamber starts paused, so that the first session isn't over before anyone listens. */
  async function follow(): Promise<void> {
    while ((await answeringPid(paths)) === null) await delay(20, null, { signal });
    const client = connect(paths.dir);
    const { closed } = await client.subscribe((event) => void show(event).catch(giveUp));
    await client.call("resume");
    await closed;
  }

  await cryo("pause");
  const following = follow().catch(giveUp);
  const { failed, isCanceled, stderr, shortMessage } = await cryo("start", "--foreground");
  ending.abort();
  await following;
  if (interrupted.aborted) return;
  if (failed && !isCanceled) throw new CryoError("failed", `The demo's daemon failed: ${stderr || shortMessage}`);
  if (mishap) throw mishap;
}
