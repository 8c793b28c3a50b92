import { messageOf } from "../core/errors.ts";
import { isBusy } from "../core/runs/slots.ts";
import { NewVersion } from "../system/new-version.ts";
import { restoreCopy } from "../system/program-copy.ts";
import type { Context } from "./context.ts";
import type { Part } from "./part.ts";

/** Finds the moment, between sessions, for a newly installed version to take over. A tick ends soon by itself. */
export class Upgrade implements Part {
  readonly #context: Context;
  readonly #version: NewVersion;

  constructor(context: Context) {
    this.#context = context;
    this.#version = new NewVersion(context.chamber.paths.dir, (text) => context.log(text));
  }

  /** Ask before anything may start: a busy chamber has no other moment between its sessions. */
  get isDue(): boolean {
    if (!this.#version.isReady || this.#context.engine.fault) return false;
    const { state } = this.#context.chamber;
    return !isBusy(state) && state.jobs.every(({ process }) => process !== null);
  }

  sync(): void {
    this.#check().catch((error) => this.#context.log(`error: ${messageOf(error)}`));
  }

  async #check(): Promise<void> {
    const { engine, mode, log } = this.#context;
    restoreCopy();
    if (mode === "tick" || !(await this.#version.check())) return;
    log("a new version is installed, and takes over between sessions");
    engine.reconcileSoon();
  }
}
