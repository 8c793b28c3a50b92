import type { Chamber } from "../app/chamber.ts";
import { own, TAKEN_OVER } from "../app/ownership.ts";
import type { Disk } from "../app/store/store.ts";
import { ensureLayout } from "../chamber/layout.ts";
import { encodeTodos, tryReadTodos } from "../chamber/todos.ts";
import type { Marked } from "../core/state/run.ts";
import { markedIn } from "../core/state/state.ts";
import type { Todo } from "../core/vocabulary.ts";
import { checkWritesWith, statOf } from "../system/files.ts";
import { killNow, startGuard } from "../system/guard.ts";
import type { Ownership, Role } from "../system/ownership.ts";
import { runTree, type Tree } from "../system/process-tree.ts";
import { createFile } from "../system/safe-write.ts";
import type { Part } from "./part.ts";
import type { Server } from "./server.ts";

/** The daemon's hold on its folder. An agent that runs `git clean -x` takes the owner file, the socket and the state with it. */
export class DaemonOwnership implements Part {
  readonly #chamber: Chamber;
  readonly #role: Role;
  readonly #dir: string;
  #ownership: Ownership;
  /** As last seen. */
  #todos: Todo[] = [];
  #guard: { key: string; stop(): void } | null = null;

  constructor(chamber: Chamber, role: Role, ownership: Ownership) {
    this.#chamber = chamber;
    this.#role = role;
    this.#ownership = ownership;
    this.#dir = chamber.paths.dir;
    this.#followRenewals();
    checkWritesWith(() => this.#ownership.renewals.renewIfDue());
  }

  /** As the first part, it has the guard in place before any process is let through its gate. */
  perform(): void {
    this.changed();
    this.#ownership.renewals.renewIfDue();
  }

  changed(): void {
    if (JSON.stringify(this.#working()) !== (this.#guard?.key ?? "[]")) this.#replaceGuard();
  }

  sync(): void {
    this.#ownership.renewals.renewIfDue();
  }

  get hasMoved(): boolean {
    return this.#chamber.paths.dir !== this.#dir;
  }

  isIntact(): boolean {
    const { paths } = this.#chamber;
    const hasTodos = statOf(paths.todos) !== undefined;
    if (hasTodos) this.#todos = tryReadTodos(paths) ?? [];
    const hasFiles = statOf(paths.socket) && statOf(paths.timer) && (hasTodos || this.#todos.every(({ done }) => done));
    return !this.hasMoved && this.#ownership.isHeld() && Boolean(hasFiles);
  }

  /** Throws once another process has the folder. */
  check(): void {
    this.#exitIfLost();
    if (!this.hasMoved && this.#ownership.isTaken()) throw new Error(TAKEN_OVER);
  }

  /** Makes again whatever is missing. Throws if the folder is gone, or another process has taken it meanwhile. */
  async mend(disk: Disk, server: Server): Promise<void> {
    const { paths, state } = this.#chamber;
    if (this.hasMoved || !statOf(paths.settings)) throw new Error("the chamber was moved or deleted");
    if (!this.#ownership.isHeld()) {
      this.#exitIfLost();
      server.stopListening();
      const next = await own(paths, this.#role);
      this.#ownership.renewals.stop();
      this.#ownership = next;
      this.#followRenewals();
    }
    ensureLayout(paths);
    if (!statOf(paths.timer)) disk.save(state);
    if (this.#todos.length > 0) createFile(paths.todos, encodeTodos(this.#todos), { mode: 0o600 });
    if (!statOf(paths.socket)) await server.listen();
  }

  release(): void {
    this.#guard?.stop();
    this.#ownership.release();
  }

  #followRenewals(): void {
    this.#ownership.renewals.onTry = (isRenewed) => {
      if (!isRenewed) this.#exitIfLost();
      else if (this.#guard) this.#replaceGuard();
    };
  }

  /** If renewals stop, the guard ends the work half way to the moment when another machine may take over. */
  #replaceGuard(): void {
    const [old, trees, { lengthMs, ageMs }] = [this.#guard, this.#working(), this.#ownership.renewals];
    this.#guard =
      trees.length > 0
        ? { key: JSON.stringify(trees), stop: startGuard(this.#dir, trees, lengthMs / 2 - ageMs) }
        : null;
    old?.stop();
  }

  #working(): Tree[] {
    return treesOf(markedIn(this.#chamber.state, "without jobs"));
  }

  /** An orderly stop would save, log and remove the socket, all of which are the new owner's now. */
  #exitIfLost(): void {
    if (this.hasMoved || !this.#ownership.isLost()) return;
    killNow([...this.#working(), ...treesOf(this.#chamber.state.jobs)]);
    this.#guard?.stop();
    process.stderr.write(`cryo: stopping, since ${TAKEN_OVER}.\n`);
    process.exit(1);
  }
}

function treesOf(runs: Marked[]): Tree[] {
  return runs.flatMap(({ mark, process }) => (process ? runTree(mark, process) : []));
}
