import type { Chamber } from "../app/chamber.ts";
import { dropGrant } from "../app/grants.ts";
import type { Fault } from "../app/host.ts";
import { folderDisk } from "../app/store/folder.ts";
import { Store } from "../app/store/store.ts";
import { finishUndo } from "../app/undo.ts";
import type { Config } from "../chamber/settings/config.ts";
import { type Environment, resolveEnvironment } from "../chamber/settings/environment.ts";
import { messageOf } from "../core/errors.ts";
import type { Effect, Event, World } from "../core/events.ts";
import type { EventBody } from "../protocol/events.ts";
import { folderIdOf } from "../system/files.ts";
import { randomId } from "../system/random-id.ts";
import { Broadcast } from "./broadcast.ts";
import { runChannels } from "./channels.ts";
import { runChecks } from "./checks/checks.ts";
import { REAL_TIME } from "./clock.ts";
import type { Context } from "./context.ts";
import { notifyDesktop } from "./desktop.ts";
import { serveRequestFiles } from "./endpoint.ts";
import { Engine } from "./engine.ts";
import { followSandboxes } from "./exposure.ts";
import { followMachineZone, followSharedSettings, pruneRecords, shrinkWhenAsleep } from "./housekeeping.ts";
import { IdleExit, type OwnService } from "./idle-exit.ts";
import { watchInbox, watchIndexedFolders } from "./inbox-watcher.ts";
import { Jobs } from "./jobs.ts";
import { type ExitReason, Lifetime, type Mode } from "./lifetime.ts";
import type { DaemonOwnership } from "./ownership.ts";
import type { Part } from "./part.ts";
import { queueForPlaces } from "./places.ts";
import { Server } from "./server.ts";
import { Sessions } from "./session/session.ts";
import { watchTasks } from "./tasks/watcher.ts";
import { moveTodos } from "./todos.ts";
import { Upgrade } from "./upgrade.ts";
import { watchCondition, watchTriggers } from "./watch/triggers.ts";

/** More than a prompt can hold. */
const LISTED_MAIL = 1000;

export interface DaemonOptions {
  mode: Mode;
  /** Set when a service manager runs it. */
  service?: OwnService;
  /** Gets each line of the log as it is written. */
  echo?: (line: string) => void;
}

/** Puts the engine and its parts together. What they do is in their own files, and when it all ends is in `Lifetime`. */
export class Daemon implements Context {
  readonly isDaemon = true;
  readonly chamber: Chamber;
  readonly engine: Engine;
  readonly mode: Mode;
  readonly lifetime: Lifetime;
  readonly #ownership: DaemonOwnership;
  readonly #server: Server;
  readonly #broadcast: Broadcast;
  readonly #sessions: Sessions;
  readonly #upgrade: Upgrade;
  readonly #idleExit: IdleExit;
  #resolved: { config: Config; environment: Environment } | undefined;
  #isMending = false;

  constructor(chamber: Chamber, ownership: DaemonOwnership, { mode, service, echo }: DaemonOptions) {
    this.chamber = chamber;
    this.mode = mode;
    this.#ownership = ownership;
    // A variable that is unset stops the start, before anything is written.
    this.environment();
    const store = new Store(folderDisk(this, () => ownership.check()));
    this.engine = new Engine(store, REAL_TIME, (now) => this.#observe(now));
    this.#broadcast = new Broadcast(this);
    this.#sessions = new Sessions(this);
    this.#upgrade = new Upgrade(this);
    this.#server = new Server(this, this.#broadcast);
    this.lifetime = new Lifetime(this.engine, mode, this.#server);
    this.#idleExit = new IdleExit(this, service, this.#server, this.lifetime);
    const echoLog: Part = { perform: (effect) => effect.type === "log" && echo?.(effect.line) };
    this.engine.parts.push(
      ownership,
      echoLog,
      this.#sessions,
      followMachineZone(this),
      followSharedSettings(this),
      queueForPlaces(this),
      watchInbox(this),
      watchIndexedFolders(this),
      watchTasks(this),
      moveTodos(this),
      serveRequestFiles(this),
      notifyDesktop(this),
      new Jobs(this),
      followSandboxes(this),
      watchTriggers(this, Date.now()),
      watchCondition(this),
      { perform: (effect) => this.#tidy(effect) },
      runChannels(this),
      runChecks(this),
      pruneRecords(this),
      shrinkWhenAsleep(this),
      this.#upgrade,
      this.#broadcast,
      this.#idleExit,
      this.lifetime,
    );
    chamber.inbox.onArrival = (name) => this.#broadcast.mailArrived(name);
  }

  readonly dispatch = (event: Event): string => this.engine.dispatch(event);
  readonly report = (event: Event): Promise<void> => this.engine.report(event);
  readonly fault = (): Fault | null => this.engine.fault;
  readonly mask = (text: string): string => this.environment().mask(text);
  readonly heard = (session: number | null): Promise<void> => this.#sessions.heard(session);
  readonly log = (text: string): void => this.engine.log(this.mask(text));
  readonly emit = (event: EventBody): void => this.#broadcast.emit(event);
  readonly residentFor = (): string | null => this.#idleExit.residentFor;
  readonly hasSubscribers = (): boolean => this.#broadcast.isWanted;

  readonly environment = (): Environment => {
    const { config } = this.chamber;
    if (this.#resolved?.config !== config)
      this.#resolved = { config, environment: resolveEnvironment(config, process.env) };
    return this.#resolved.environment;
  };

  readonly catchUp = async (loop: string): Promise<void> => {
    await Promise.allSettled(this.engine.parts.map((part) => part.catchUp?.(loop)));
  };

  async run(): Promise<ExitReason> {
    const { paths, config } = this.chamber;
    try {
      this.log(`started (pid ${process.pid}), listening at ${paths.socket}`);
      // Saved before any signal or request is heard, so that the first thing that happens is the recovery.
      this.dispatch({
        type: "daemon.started",
        pid: process.pid,
        folder: folderIdOf(paths.dir) ?? undefined,
        byTick: this.mode === "tick",
        nonce: randomId(),
        overrides: config.sources.overrides,
      });
      await this.#server.listen();
      await this.#idleExit.takeOver();
      return await this.lifetime.over;
    } finally {
      this.engine.close();
      this.#server.close();
      await Promise.allSettled(this.engine.parts.map(async (part) => part.close?.()));
    }
  }

  #tidy(effect: Effect): void {
    if (effect.type === "undo.recover") void finishUndo(this);
    // If this fails, the state still says that it is spent, so no session gets it, and the next start removes it.
    if (effect.type === "grant.spend") dropGrant(this.chamber, effect.id);
  }

  #observe(now: number): World | null {
    const isEnding = this.lifetime.stopping || this.lifetime.isLeaving;
    if (!isEnding && this.#upgrade.isDue) this.lifetime.stop("upgraded");
    if (this.lifetime.stopping || this.#isMending) return null;
    if (!this.lifetime.isLeaving && !this.#ownership.isIntact()) {
      void this.#mend();
      return null;
    }
    if (this.engine.parts.some((part) => part.holdsBack?.())) return null;
    const world = this.chamber.world(now);
    const mail = { ...world.mail, waiting: this.chamber.inbox.waiting(LISTED_MAIL) };
    return { ...world, mail, agents: this.#sessions.agents, oneRound: this.mode === "tick" };
  }

  async #mend(): Promise<void> {
    this.#isMending = true;
    try {
      await this.#ownership.mend(this.engine.store.disk, this.#server);
      this.log("its own files had been removed, and were made again");
    } catch (error) {
      this.log(`stopping: ${messageOf(error)}`);
      this.lifetime.stop("stopped");
    }
    this.#isMending = false;
    this.engine.reconcileSoon();
  }
}
