import { setTimeout as delay } from "node:timers/promises";
import { chamberId } from "../chamber/home.ts";
import { readSharedConfig, sharedConfigPath } from "../chamber/shared/config.ts";
import { forgetSleep, recordSleep } from "../chamber/sleep.ts";
import { tasksFolder } from "../chamber/tasks/folder.ts";
import { isTwoWay } from "../channels/registry.ts";
import { messageOf } from "../core/errors.ts";
import { idleExitAt, residentFor } from "../core/leaving.ts";
import { DAY_MS, MINUTE_MS } from "../core/time/duration.ts";
import { formatTime } from "../core/time/format.ts";
import { SLEEP_FILE } from "../protocol/sleep.ts";
import { statOf } from "../system/files.ts";
import { isRemote } from "../system/folders.ts";
import type { Manager } from "../system/service/manager.ts";
import { missingCompanions, renewService } from "../system/service/managers.ts";
import type { Context } from "./context.ts";
import type { Lifetime } from "./lifetime.ts";
import type { Part, Reconciled } from "./part.ts";
import type { Server } from "./server.ts";

/** Old records are pruned at a start, and a start also finds whatever no watch could see. */
const LONGEST_SLEEP_MS = DAY_MS;
const RETRY_ALARM_MS = 10 * MINUTE_MS;
const OCCUPIED_POLL_MS = 250;
/** Time to accept a client that reached the daemon's own socket just before the manager's took its place. */
const LAST_CLIENT_MS = 20;

/** The service that this daemon runs as. */
export interface OwnService {
  manager: Manager;
  /** The command that this version would install. */
  argv: string[];
  /** The socket that the manager has handed over. */
  socketFd: number | null;
}

/**
 * Ends an idle daemon, and leaves the waking to the service manager. The alarm is set first and the last reconcile
 * comes after it, so whatever happens is either seen by this daemon or starts the next.
 */
export class IdleExit implements Part {
  readonly #context: Context;
  readonly #service: OwnService | undefined;
  readonly #server: Server;
  readonly #lifetime: Lifetime;
  readonly #id: string;
  #idleSinceAt = Date.now();
  /** What the alarm is set for, while it is set. */
  #alarmAt: number | null = null;
  #work: Promise<void> | null = null;
  #failure: { message: string; at: number } | null = null;
  #timer: NodeJS.Timeout | undefined;
  #awaitsPlace = false;
  /** The service has gained a socket, which only a new start hands over. */
  #isRenewed = false;

  constructor(context: Context, service: OwnService | undefined, server: Server, lifetime: Lifetime) {
    this.#context = context;
    this.#service = service;
    this.#server = server;
    this.#lifetime = lifetime;
    this.#id = chamberId(context.chamber.paths);
  }

  /** Call it once the daemon listens. */
  async takeOver(): Promise<void> {
    const service = this.#service;
    const { paths } = this.#context.chamber;
    const hasSlept = statOf(`${paths.dir}/${SLEEP_FILE}`) !== undefined;
    if (hasSlept) forgetSleep(paths);
    if (service?.socketFd) await this.#server.adopt(service.socketFd);
    // After the first reconcile, which has the work that woke it.
    if (service && hasSlept) this.#run(() => delay(LAST_CLIENT_MS).then(() => service.manager.alarm.clear(this.#id)));
  }

  /** Why it stays although `idle_exit` is set. Null with that off, and where it only waits for the time to pass. */
  get residentFor(): string | null {
    const { chamber, hasSubscribers, mode } = this.#context;
    if (this.#idleExitMs === 0 || mode === "tick") return null;
    if (!this.#service) return "no service manager runs it";
    if (isRemote(chamber.paths.inbox)) return "the service manager can't see mail arrive on its network file system";
    const channels = chamber.ledgers.describe(chamber.config);
    const twoWay = channels.find(({ name }) => isTwoWay(name));
    const behind = channels.find(({ waiting }) => waiting > 0);
    if (twoWay) return `the ${twoWay.name} channel listens for messages`;
    if (behind) return `messages wait to go out by ${behind.name}`;
    if (channels.some(({ name }) => name === "heartbeat")) return "it sends a heartbeat every five minutes";
    if (this.#awaitsPlace) return "it waits for a place under parallel_sessions";
    if (this.#failure) return this.#failure.message;
    return residentFor(chamber.view()) ?? (hasSubscribers() ? "a page or a program follows its events" : null);
  }

  changed(): void {
    this.#idleSinceAt = Date.now();
  }

  sync(reconciled: Reconciled | null): void {
    clearTimeout(this.#timer);
    if (!this.#service || this.#work || this.#lifetime.stopping) return;
    this.#server.dropDeparted();
    const service = this.#service;
    const now = Date.now();
    const plan = reconciled && this.#plan(reconciled, service, now);
    const isDue = plan !== null && plan.exitAt <= now && !this.#isOccupied();
    if (this.#alarmAt === null) {
      if (isDue && this.#isRenewed) this.#lifetime.stop("upgraded");
      else if (isDue) this.#run(() => this.#setAlarm(service, plan.wakeAt));
      else if (plan) this.#reconcileAt(plan.exitAt);
    } else if (isDue && this.#alarmAt <= plan.wakeAt) {
      this.#server.close();
      this.#lifetime.stop("asleep");
    } else {
      this.#run(() => this.#stay(service));
    }
  }

  async close(): Promise<void> {
    await this.#work;
    clearTimeout(this.#timer);
    if (this.#alarmAt === null || this.#lifetime.stopping === "asleep") return;
    forgetSleep(this.#context.chamber.paths);
    await this.#service?.manager.alarm.clear(this.#id);
  }

  get #idleExitMs(): number {
    return this.#context.chamber.config.file.idle_exit ?? readSharedConfig().idleExitMs;
  }

  /** Null while the daemon must stay. */
  #plan(
    { decision: { timerAt, effects }, world }: Reconciled,
    { manager }: OwnService,
    now: number,
  ): { exitAt: number; wakeAt: number } | null {
    const idleExitMs = this.#idleExitMs;
    if (idleExitMs === 0) return null;
    const { chamber, engine } = this.#context;
    const view = chamber.view(now);
    if (this.#failure && Math.abs(now - this.#failure.at) > RETRY_ALARM_MS) this.#failure = null;
    this.#idleSinceAt = Math.min(this.#idleSinceAt, now);
    this.#awaitsPlace = effects.some(({ type }) => type === "place.wanted");
    if (engine.fault || this.#lifetime.isLeaving || this.residentFor) return null;
    const exitAt = idleExitAt(view, world, { idleExitMs, idleSinceAt: this.#idleSinceAt, timerAt });
    const wakeAt = Math.min(timerAt ?? Infinity, now + LONGEST_SLEEP_MS);
    return exitAt !== null && wakeAt > now + manager.alarm.shortestSleepMs ? { exitAt, wakeAt } : null;
  }

  /** With something that ends by itself, and soon. */
  #isOccupied(): boolean {
    const { engine, chamber } = this.#context;
    const isWorking = (part: Part): boolean =>
      Boolean(part.isChecking?.() || part.isTidying?.()) || part.isDrained?.() === false;
    return this.#server.isInUse || chamber.state.pending.length > 0 || engine.parts.some(isWorking);
  }

  #reconcileAt(at: number): void {
    const check = (): void => {
      if (this.#isOccupied()) this.#timer = setTimeout(check, OCCUPIED_POLL_MS);
      else this.#context.engine.reconcileSoon();
    };
    this.#timer = setTimeout(check, Math.min(Math.max(at - Date.now(), 1), LONGEST_SLEEP_MS));
  }

  async #setAlarm({ manager, argv, socketFd }: OwnService, at: number): Promise<void> {
    const { chamber, log } = this.#context;
    const { paths } = chamber;
    const service = { id: this.#id, argv, env: {}, maySleep: true };
    if (missingCompanions(manager, service).length > 0 && (await renewService(manager, service))) {
      log("its service was written anew so that it can sleep, and restarts between sessions");
      this.#isRenewed = true;
      return;
    }
    if (socketFd === null && Object.keys(manager.companions(service)).length > 0)
      throw new Error("it handed over no socket. Run `cryo restart`");
    this.#alarmAt = at;
    // A file that a person or a script puts in the outbox must go out too.
    const outbox = chamber.ledgers.describe(chamber.config).length > 0 ? [paths.outbox] : [];
    const tasks = chamber.settings.tasks ? [tasksFolder(paths, chamber.settings)] : [];
    const files = [paths.todos, sharedConfigPath(), ...outbox, ...tasks];
    const { socket, readyWhile } = await manager.alarm.set({ id: this.#id, at, inbox: paths.inbox, files });
    chamber.tasks.hint();
    recordSleep(paths, { dir: paths.dir, readyWhile, until: formatTime(at, chamber.zone) }, socket);
    await delay(LAST_CLIENT_MS);
  }

  async #stay({ manager }: OwnService): Promise<void> {
    this.#alarmAt = null;
    this.#idleSinceAt = Date.now();
    const { paths } = this.#context.chamber;
    if (statOf(paths.socket)?.isSymbolicLink()) await this.#server.listen();
    forgetSleep(paths);
    await manager.alarm.clear(this.#id);
  }

  /** One dealing with the manager at a time. After one that fails, the daemon stays. */
  #run(work: () => Promise<void>): void {
    this.#work = work()
      .catch((error) => {
        const message = `${this.#service?.manager.name} can't be set to wake it: ${messageOf(error)}`;
        this.#failure = { message, at: Date.now() };
        this.#context.log(`stays resident, since ${message}`);
      })
      .then(() => {
        this.#work = null;
        this.#context.engine.reconcileSoon();
      });
  }
}
