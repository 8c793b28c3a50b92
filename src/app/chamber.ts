import { Ledgers } from "../chamber/channels/ledger.ts";
import { Inbox } from "../chamber/mail/inbox.ts";
import type { Paths } from "../chamber/paths.ts";
import { type Config, parseConfig } from "../chamber/settings/config.ts";
import { currentConfig, readApprovals } from "../chamber/settings/kept.ts";
import { knownSecrets, type Secrets } from "../chamber/settings/secrets.ts";
import { SETTINGS_FILE } from "../chamber/settings/sources.ts";
import { readSharedConfig, type SharedConfig } from "../chamber/shared/config.ts";
import { loadState } from "../chamber/state/load.ts";
import { TaskFolder } from "../chamber/tasks/folder.ts";
import { remindersOf, tryReadTodos } from "../chamber/todos.ts";
import { CryoError } from "../core/errors.ts";
import type { World } from "../core/events.ts";
import type { Settings } from "../core/settings.ts";
import type { Shared } from "../core/shared.ts";
import { NO_OVERRIDES, type State } from "../core/state/state.ts";
import type { Zone } from "../core/time/zone.ts";
import type { View } from "../core/transaction.ts";
import { readShared, withSharedConfig } from "./shared.ts";

/** A chamber as one process knows it. Each part is read when it is first needed, so mail works with a damaged state. */
export class Chamber {
  readonly paths: Paths;
  readonly inbox: Inbox;
  readonly ledgers: Ledgers;
  readonly tasks: TaskFolder;
  #config: Config | undefined;
  #merged: { own: Config; shared: SharedConfig; config: Config } | undefined;
  #secrets: { config: Config; secrets: Secrets } | undefined;
  #shared: Shared | undefined;
  #state: State | undefined;
  /** Whether it may start an agent under `parallel_sessions`. Only a daemon has to queue. */
  hasPlace: boolean = true;
  /** Set when the settings can't be read. `config` is then the defaults, which are only fit for showing things. */
  settingsError: CryoError | null = null;

  constructor(paths: Paths) {
    this.paths = paths;
    this.inbox = new Inbox(paths.inbox, () => this.settings);
    this.ledgers = new Ledgers(paths);
    this.tasks = new TaskFolder(paths);
  }

  get config(): Config {
    this.#config ??= this.#readConfig();
    if (this.#merged?.own !== this.#config) this.#merged = this.#merge(this.#config);
    return this.#merged.config;
  }

  set config(config: Config) {
    this.#config = config;
    this.settingsError = null;
  }

  get state(): State {
    this.#state ??= loadState(this.paths, Date.now(), this.zone);
    return this.#state;
  }

  set state(state: State) {
    this.#state = state;
  }

  get settings(): Settings {
    return this.config.settings;
  }

  get secrets(): Secrets {
    const { config } = this;
    if (this.#secrets?.config !== config) this.#secrets = { config, secrets: knownSecrets(config, process.env) };
    return this.#secrets.secrets;
  }

  get shared(): Shared {
    this.#shared ??= readShared(this.paths, this.settings, this.hasPlace, Date.now());
    return this.#shared;
  }

  #rereadShared(): void {
    this.#shared = undefined;
    if (this.#merged?.shared !== readSharedConfig()) this.#merged = undefined;
  }

  get zone(): Zone {
    return this.settings.zone;
  }

  /** For whatever is about to decide something. */
  requireSettings(): Config {
    const { config } = this;
    if (this.settingsError) throw this.settingsError;
    return config;
  }

  rereadApprovals(): void {
    this.#config = {
      ...(this.#config ?? this.#readConfig()),
      settings: { ...this.settings, approvals: readApprovals(this.paths) },
    };
  }

  view(now: number = Date.now()): View {
    return { state: this.state, settings: this.settings, shared: this.shared, now };
  }

  /** Looks at the folder, and at what the other chambers have done meanwhile. */
  world(now: number): World {
    this.#rereadShared();
    const todos = tryReadTodos(this.paths);
    return {
      mail: this.inbox.view(now),
      reminders: todos && remindersOf(todos, this.zone),
      agents: [],
      backlog: this.settings.tasks ? this.tasks.view(this.settings, now) : undefined,
      oneRound: false,
    };
  }

  #merge(own: Config): { own: Config; shared: SharedConfig; config: Config } {
    const shared = readSharedConfig();
    return { own, shared, config: withSharedConfig(own, shared) };
  }

  #readConfig(): Config {
    try {
      return currentConfig(this.paths, Date.now());
    } catch (error) {
      if (!(error instanceof CryoError)) throw error;
      this.settingsError = error;
      return parseConfig({ files: { [SETTINGS_FILE]: "" }, hasPlan: true, overrides: NO_OVERRIDES, loadedAt: 0 }, []);
    }
  }
}
