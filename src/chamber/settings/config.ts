import { basename } from "node:path";
import { programOf } from "../../core/agent-program.ts";
import { CryoError } from "../../core/errors.ts";
import type { Approval, Limits, Provider, Settings, TaskSettings } from "../../core/settings.ts";
import { accessFor } from "../../core/settings.ts";
import { HOUR_MS, SECOND_MS } from "../../core/time/duration.ts";
import { readTime, TIME_FORMS } from "../../core/time/parse.ts";
import { parseTargets, type Targets } from "./channels.ts";
import { envFileWarnings } from "./env-file.ts";
import { accessOf, parseLoops } from "./loops.ts";
import type { Remarks } from "./remarks.ts";
import { type SettingsFile, SettingsSchema } from "./schema.ts";
import { ENV_FILE, SETTINGS_FILE, type Sources, settingsTable } from "./sources.ts";
import { badSetting, checkTable } from "./toml.ts";

const MAX_PROVIDERS = 100;

export interface Config extends Remarks {
  /** What the core obeys. */
  settings: Settings;
  /** `cryo.toml` with its defaults, for the keys that only the shell needs. */
  file: SettingsFile;
  targets: Targets;
  sources: Sources;
}

/** Throws a `bad_settings` error that names the file, the key and what was expected. */
export function parseConfig(sources: Sources, approvals: Approval[]): Config {
  const text = sources.files[SETTINGS_FILE];
  if (text === undefined)
    throw new CryoError("bad_settings", `${SETTINGS_FILE} is missing. Put it back, or run \`cryo init\`.`);
  const remarks: Remarks = { warnings: [], misplaced: [], unknown: [] };
  const file = checkTable(SETTINGS_FILE, settingsTable(text), SettingsSchema, remarks);
  for (const name of new Set([ENV_FILE, ...file.providers.flatMap(({ env_file }) => env_file ?? [])]))
    remarks.warnings.push(...envFileWarnings(name, sources.files[name] ?? ""));
  const { agent, maxRetries, maxSessionDuration } = sources.overrides;
  const access: Settings["access"] = {
    agent: agent ?? file.agent,
    model: programOf(agent ?? file.agent) === programOf(file.agent) ? file.model : undefined,
    protocol: file.protocol,
    permissions: file.permissions ?? sources.permissions,
    tools: file.tools,
    paths: file.paths,
    readPaths: file.read_paths,
    hosts: file.hosts,
    readHosts: file.read_hosts,
    secrets: file.secrets ?? {},
  };
  const providers = providersOf(file);
  const settings: Settings = {
    access,
    sessionTimeoutMs:
      maxSessionDuration === null ? file.max_session_duration : Math.round(maxSessionDuration * SECOND_MS),
    maxSilenceMs: file.max_silence ?? null,
    exitGraceMs: file.exit_grace,
    maxRetries: maxRetries ?? file.max_retries,
    backoff: { baseMs: file.backoff_base, capMs: file.backoff_cap },
    circuitBreaker: file.circuit_breaker,
    watchInbox: file.watch_inbox,
    inboxSettleMs: file.inbox_settle ?? SECOND_MS,
    settleRenamed: file.inbox_settle !== undefined,
    rotateOn: file.rotate_on,
    providers,
    fallbackAlert: file.fallback_alert,
    alertGraceMs: file.alert_grace,
    report: {
      timeOfDayMs: file.report_time,
      intervalMs: file.report_interval && Math.max(SECOND_MS, Math.round(file.report_interval * HOUR_MS)),
    },
    zone: file.timezone ?? null,
    allowAgentCommands:
      file.allow_agent_commands ?? providers.every((one) => accessFor({ access }, one, null).permissions === "sandbox"),
    validate: file.validate ?? null,
    stuckAfter: file.stuck_after ?? null,
    onStuck: file.on_stuck,
    activeHours: file.active_hours ?? null,
    grants: [],
    slots: 1,
    memoryFile: file.memory_file,
    conversationMs: file.conversation,
    checkpoints: file.checkpoints ?? null,
    keepSessionsMs: file.keep_sessions,
    limits: limitsOf(file, sources.loadedAt),
    hasPlan: sources.hasPlan,
    loops: parseLoops(sources.files, remarks),
    approvals,
    tasks: tasksOf(file),
  };
  return { settings, file, targets: parseTargets(sources.files, remarks.warnings), sources, ...remarks };
}

function providersOf({ providers, account }: SettingsFile): Settings["providers"] {
  if (providers.length > MAX_PROVIDERS)
    throw badSetting(SETTINGS_FILE, "providers", `${providers.length} are more than the limit of ${MAX_PROVIDERS}.`);
  const names = providers.map(({ name }) => name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw badSetting(SETTINGS_FILE, "providers.name", `expected each name once, but found "${twice}" twice.`);
  const [first, ...others] = providers.map(
    (provider): Provider => ({
      name: provider.name,
      access: accessOf(provider),
      price: provider.price ?? null,
      account: provider.account,
    }),
  );
  return [{ name: "", access: {}, price: null, ...first, account: first?.account ?? account }, ...others];
}

function tasksOf({ tasks, providers }: SettingsFile): TaskSettings | null {
  if (!tasks) return null;
  const {
    folder,
    parallel,
    setup = null,
    validate = null,
    review = null,
    approve,
    land,
    base = null,
    model = null,
  } = tasks;
  if (typeof review === "string" && !providers.some(({ name }) => name === review))
    throw badSetting(
      SETTINGS_FILE,
      "tasks.review",
      `expected true, false or the name of one of the [[providers]], but found "${review}".`,
    );
  const [maxIterations, costPerTask] = [tasks.max_iterations, tasks.cost_per_task];
  return { folder, parallel, setup, validate, maxIterations, review, approve, land, base, model, costPerTask };
}

function limitsOf({ limits, timezone }: SettingsFile, loadedAt: number): Limits {
  const stopAt = limits.stop_at ? readTime(limits.stop_at, loadedAt, timezone ?? null) : null;
  if (limits.stop_at && stopAt === null) {
    throw badSetting(
      SETTINGS_FILE,
      "limits.stop_at",
      `expected a time (${TIME_FORMS}), but found "${limits.stop_at}".`,
    );
  }
  return {
    sessionsPerHour: limits.sessions_per_hour,
    sessionsPerDay: limits.sessions_per_day,
    costPerDay: limits.cost_per_day,
    costPerMonth: limits.cost_per_month,
    costTotal: limits.cost_total,
    tokensPerDay: limits.tokens_per_day,
    stopAt,
    quotaShare: limits.quota_share,
  };
}

/** What a chamber calls itself. Only a list of several adds folders to tell two apart. */
export function ownName({ dir }: { dir: string }, { file }: { file: { name?: string } }): string {
  return file.name ?? basename(dir);
}
