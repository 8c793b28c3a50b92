// Every key of `cryo.toml`. Its type, the reference and `cryo.toml.example` follow from its entry: run `npm run docs`.

import * as v from "valibot";
import { TASK_DEFAULTS } from "../../core/settings.ts";
import { amount, duration, flag, oneOf, wholeNumber, words } from "../schema.ts";
import { POLL_SETTINGS } from "./channels.ts";
import {
  chamberName,
  command,
  commandLine,
  environment,
  folders,
  hosts,
  hourCount,
  hours,
  memoryFile,
  onStuck,
  permissions,
  price,
  protocol,
  required,
  secrets,
  sessionCount,
  setting,
  share,
  time,
  timeOfDay,
  tools,
  zoneName,
} from "./values.ts";

export const DEFAULT_WEB_PORT = 3945;

const AGENT = {
  agent: setting(commandLine, {
    default: "opencode",
    about:
      "The command line of the [agent](../agents.md). No shell runs it. The known agents are `claude`, `codex`, `opencode`, `gemini` and `pi`.",
  }),
  model: setting(words, {
    about: "The model of a known agent, as its CLI names it. A flag in `agent` wins.",
    example: '"sonnet"',
    unset: "the CLI's own choice",
  }),
  protocol: setting(protocol, {
    example: '"acp"',
    unset: '`"cli"`',
    about:
      'With `"acp"`, `agent` speaks the [Agent Client Protocol](../agents.md#any-agent-by-acp). For the five known CLIs the command line decides.',
  }),
  permissions: setting(permissions, {
    example: '"sandbox"',
    unset: '`CRYO_PERMISSIONS` at `cryo start`, or else `"sandbox"` for a known agent',
    about:
      'What holds the agent in: [`"sandbox"`](../sandbox.md), its CLI\'s own checks with `"workspace"`, or nothing with `"full"`.',
  }),
  tools: setting(tools, {
    default: [],
    about: 'Commands and tools that `"workspace"` allows, such as `["npm test", "WebSearch"]`.',
  }),
  paths: setting(folders, {
    default: [],
    about: 'Folders outside the chamber that the agent may use, such as `["~/notes"]`.',
  }),
  read_paths: setting(folders, {
    default: [],
    about: "Folders that it may only read, from the sandbox.",
  }),
  hosts: setting(hosts, {
    default: [],
    about: 'Hosts that it may reach from there, besides its model, such as `["*.example.com", "localhost:5432"]`.',
  }),
  read_hosts: setting(hosts, {
    default: [],
    about: "Hosts to which it may send only GET and HEAD. `cryo init` writes the project's package registries.",
  }),
  secrets: setting(secrets, {
    example: '{ GITHUB_TOKEN = ["api.github.com"] }',
    about: "Variables of which it sees only a stand-in there. The hosts listed get the real value.",
  }),
  allow_agent_commands: setting(flag, {
    example: "true",
    unset: "on in the sandbox, and off elsewhere",
    about:
      "Lets the agent [use `hibernate --until` and `job`](../long-jobs.md#waiting). With no sandbox, nothing restricts those commands.",
  }),
  repo: setting(words, {
    about: "The git repository that tasks and worktree loops work on. `main` may read it.",
    example: '"~/src/app"',
    unset: "the one that holds the chamber",
  }),
  memory_file: setting(memoryFile, {
    default: "memory.md",
    about: "The [memory](../long-jobs.md#memory), which every prompt includes.",
  }),
  conversation: setting(duration(), {
    default: "30m",
    about: "Mail that comes within this long of the last session resumes its conversation. 0 is off.",
  }),
};

const SESSIONS = {
  max_session_duration: setting(duration(), {
    default: 0,
    about: "How long a session may run. 0 is no limit. `cryo init` writes 3600.",
  }),
  max_silence: setting(duration(), {
    about: "A session with no output or request for this long is ended.",
    example: '"10m"',
    unset: "30 minutes for a known agent, and no limit for others",
  }),
  exit_grace: setting(duration(), {
    default: 60,
    about: "How long the agent's process may live on after it first hibernates.",
  }),
  checkpoints: setting(flag, {
    about: "Whether files are recorded around each session, for [`cryo undo`](../history.md#undo).",
    example: "true",
    unset: "on for a known agent, and off for others",
  }),
  keep_sessions: setting(duration(), {
    default: "90d",
    about: "How long a session's folder, its checkpoints and a hook's body are kept. 0 sets no limit of age.",
  }),
  idle_exit: setting(duration(), {
    about:
      "A service that is idle for this long [sleeps with no process](../hosting.md#sleeping-with-no-process). 0 is off.",
    example: '"10m"',
    unset: "as in the shared `config.toml`, or else off",
  }),
  max_retries: setting(wholeNumber(), {
    default: 5,
    about: "After this many failures in a row, you get one alert. The retries go on.",
  }),
  backoff_base: setting(duration(10), {
    default: 5,
    about: "The delay before the first retry. It doubles with each failure.",
  }),
  backoff_cap: setting(duration(10), { default: 3600, about: "The longest delay before a retry." }),
  circuit_breaker: setting(wholeNumber(), {
    default: 0,
    about: "After this many failures in a row, the plan's sessions stop until `cryo resume`. 0 is off.",
  }),
  rotate_on: setting(oneOf(["never", "quick-exit", "any-failure", "provider-error"]), {
    default: "never",
    about:
      'When to try [the next provider](../agents.md#providers): `"never"`, `"quick-exit"`, `"any-failure"` or `"provider-error"`.',
  }),
  account: setting(words, {
    about: "The first provider's account. [Chambers](../web.md#many-chambers) with the same account share its rests.",
    example: '"personal"',
  }),
};

const TRACK = {
  stuck_after: setting(sessionCount, {
    about:
      "After this many sessions in a row with [no progress](../long-jobs.md#a-stuck-agent), you get one alert. 0 is off.",
    example: "5",
    unset: "5 for a known agent, and off for others",
  }),
  on_stuck: setting(onStuck, {
    default: "alert",
    about: '`"alert"` only sends that alert. `"pause"` also pauses the loop that is stuck.',
  }),
  validate: setting(command, {
    about: "A command that must pass before the agent's `hibernate --complete` is accepted.",
    example: '"npm test"',
  }),
  active_hours: setting(hours, {
    about: 'Outside these hours, such as `"08:00-22:00"`, only your own mail or wake starts an agent.',
    example: '"08:00-22:00"',
  }),
};

const MAIL = {
  watch_inbox: setting(flag, {
    default: true,
    about: "Whether mail starts a session. If not, the mail waits for the next one.",
  }),
  inbox_settle: setting(duration(), {
    about:
      "How long a new file in the inbox must stay unchanged before it is read. Set it when a sync tool fills the inbox.",
    example: '"5s"',
    unset: "1 second, and no wait for a file that was renamed into the inbox",
  }),
  fallback_alert: setting(oneOf(["notify", "outbox", "none"]), {
    default: "notify",
    about: 'Where alerts go: `"notify"` (the outbox and the desktop), `"outbox"` or `"none"`.',
  }),
  alert_grace: setting(duration(), {
    default: "1h",
    about: "How long after a missed wake the [dead-man alert](../long-jobs.md#alerts-and-reports) fires.",
  }),
  report_interval: setting(hourCount, {
    default: 0,
    about: "The number of hours between [reports](../long-jobs.md#alerts-and-reports). 0 is off.",
  }),
  report_time: setting(timeOfDay, { default: "09:00", about: "The time of day from which those hours are counted." }),
  timezone: setting(zoneName, {
    about: "The zone of times that have no offset, and of the days and months that limits count.",
    example: '"Europe/Berlin"',
    unset: "the machine's zone",
  }),
  name: setting(chamberName, {
    about:
      "The chamber's name in `cryo ps` and for `-C`: up to 64 letters, digits, spaces, dots, underscores and hyphens.",
    example: '"news"',
    unset: "the folder's name",
  }),
};

const WEB = {
  web_host: setting(words, { default: "127.0.0.1", about: "The address on which [`cryo web`](../web.md) listens." }),
  web_port: setting(wholeNumber(0, 65_535), { default: DEFAULT_WEB_PORT, about: "The port on which it listens." }),
  ...POLL_SETTINGS,
};

const LIMITS = {
  sessions_per_hour: setting(wholeNumber(), {
    default: 60,
    about: "Agent sessions in an hour. Each loop has a count of its own, and so has mail.",
  }),
  sessions_per_day: setting(wholeNumber(), { default: 0, about: "Agent sessions in a day. `cryo init` writes 200." }),
  tokens_per_day: setting(wholeNumber(), { default: 0, about: "The tokens of all agent sessions in a day." }),
  cost_per_day: setting(amount, { default: 0, about: "Their cost in a day, in USD." }),
  cost_per_month: setting(amount, { default: 0, about: "Their cost in a month, in USD." }),
  cost_total: setting(amount, {
    default: 0,
    about: "Their cost over the whole job, in USD. Only `cryo clean` starts it anew.",
  }),
  quota_share: setting(share, {
    default: 0,
    about: "The provider rests once more than this share of a quota window, from 0 to 1, is used.",
  }),
  stop_at: setting(time, {
    about: "No agent session starts after this time. A relative time counts from the load that first read it.",
    example: '"2030-03-01T09:00"',
  }),
};

const TASKS = {
  folder: setting(words, { default: TASK_DEFAULTS.folder, about: "Where the task files are." }),
  parallel: setting(wholeNumber(1, 16), {
    default: TASK_DEFAULTS.parallel,
    about: "How many tasks are worked on at once, up to 16.",
  }),
  setup: setting(command, { about: "A command that readies each new working copy.", example: '"npm ci"' }),
  validate: setting(command, {
    about: "A command that must pass, on a task's work and again as it is merged.",
    example: '"npm test"',
  }),
  max_iterations: setting(wholeNumber(1), {
    default: TASK_DEFAULTS.maxIterations,
    about: "A task that is sent back this often needs you.",
  }),
  review: setting(v.union([flag, words], "true, false or a provider's name"), {
    about: "Whether a fresh conversation reviews each task. With a provider's name, that provider does.",
    example: "true",
    unset: "on for a known agent, and off for others",
  }),
  approve: setting(flag, { default: TASK_DEFAULTS.approve, about: "Whether each task waits for you before it lands." }),
  land: setting(oneOf(["branch", "push", "pr"]), {
    default: TASK_DEFAULTS.land,
    about:
      '`"branch"` lands on the local branch `cryo/NAME`, `"push"` on the base branch of `origin`, and `"pr"` opens a pull request for each task.',
  }),
  base: setting(words, {
    about: "The branch that tasks start from.",
    example: '"develop"',
    unset: "the repository's default branch",
  }),
  model: setting(words, { about: "The model for tasks.", example: '"sonnet"', unset: "the chamber's" }),
  cost_per_task: setting(amount, {
    default: 0,
    about: "A task that has cost this much, in USD, needs you. 0 is no limit.",
  }),
};

const NOTIFY = {
  webhook: setting(words, {
    about: "A URL that gets every outbox message.",
    example: '"${WEBHOOK_URL}"',
  }),
  format: setting(oneOf(["json", "slack", "discord", "ntfy"]), {
    default: "json",
    about: 'What the webhook is sent: `"json"`, `"slack"`, `"discord"` or `"ntfy"`.',
  }),
  command: setting(words, {
    about: "A shell command that gets every outbox message as JSON on stdin.",
    example: '"./forward.sh"',
  }),
  heartbeat_url: setting(words, {
    about: "A monitor's URL, called regularly while the chamber is healthy.",
    example: '"${HEARTBEAT_URL}"',
  }),
};

const PROVIDER = {
  name: required(words, { about: "Each provider needs a name of its own.", example: '"fallback"' }),
  account: setting(words, { about: "The account whose rests this provider shares.", example: '"work"' }),
  env: setting(environment, {
    default: {},
    about: "Variables for this provider's sessions alone.",
    example: '{ CODEX_API_KEY = "${FALLBACK_KEY}" }',
  }),
  env_file: setting(words, {
    about: "A dotenv file with more such variables, by its path from the chamber. `env` wins over it.",
    example: '".cryo/fallback.env"',
  }),
  agent: setting(commandLine, { about: "The agent for this provider.", example: '"codex"', unset: "the chamber's" }),
  model: setting(words, { about: "Its agent's model.", example: '"opus"', unset: "the chamber's, for the same CLI" }),
  protocol: setting(protocol, { about: "That agent's protocol.", example: '"acp"', unset: "the chamber's" }),
  permissions: setting(permissions, {
    about: "That agent's permissions.",
    example: '"workspace"',
    unset: "the chamber's",
  }),
  tools: setting(tools, { about: "That agent's tools.", example: '["git"]', unset: "the chamber's" }),
  paths: setting(folders, { about: "That agent's folders.", example: '["~/notes"]', unset: "the chamber's" }),
  hosts: setting(hosts, { about: "That agent's hosts.", example: '["llm.example.com"]', unset: "the chamber's" }),
  price: setting(price, {
    about: "The price in USD of a million tokens, for an agent that reports no cost.",
    example: "{ input = 3, output = 15 }",
    unset: "under a cost limit, 5 for input, 0.50 for cached input and 25 for output",
  }),
};

/** The keys that come before the first table, under their headings in the reference. */
export const SECTIONS: Record<string, v.ObjectEntries> = {
  "The agent": AGENT,
  "Sessions and failure": SESSIONS,
  "Keeping on track": TRACK,
  "Mail, alerts and reports": MAIL,
  "The web page and the channels": WEB,
};

/** Durations come out in milliseconds. Each message says what was expected. */
export const SettingsSchema = v.object({
  ...AGENT,
  ...SESSIONS,
  ...TRACK,
  ...MAIL,
  ...WEB,
  limits: setting(v.object(LIMITS, "a [limits] table"), {
    default: {},
    title: "Limits",
    about: "[Limits](../long-jobs.md#spend) are checked before each agent session, and 0 is no limit.",
  }),
  tasks: setting(v.object(TASKS, "a [tasks] table"), {
    title: "Tasks",
    about: "Any of them turns on [tasks](../tasks.md).",
  }),
  notify: setting(v.object(NOTIFY, "a [notify] table"), {
    default: {},
    title: "Notifications",
    about: "They [forward the outbox](../chat.md#notifications). In them, `${NAME}` is filled in from `.cryo/env`.",
  }),
  providers: setting(
    v.array(v.object(PROVIDER, "a [[providers]] table"), "[[providers]] tables, with double brackets"),
    {
      default: [],
      title: "Providers",
      about:
        "Write one table for each [provider](../agents.md#providers), in the order in which to try them. A single `[provider]` table needs no name.",
    },
  ),
});

export type SettingsFile = v.InferOutput<typeof SettingsSchema>;
