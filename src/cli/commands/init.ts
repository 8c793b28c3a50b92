import { mkdirSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { quote } from "shlex";
import { stringify } from "smol-toml";
import { agentArgv } from "../../agents/command.ts";
import { ADAPTERS, adapterFor } from "../../agents/registry.ts";
import { sessionAround } from "../../app/call.ts";
import { adviceFor, unsetSecrets } from "../../app/settings/preflight.ts";
import { homeOf } from "../../chamber/home.ts";
import { ensureLayout } from "../../chamber/layout.ts";
import { chamberPaths, type Paths } from "../../chamber/paths.ts";
import { type Config, parseConfig } from "../../chamber/settings/config.ts";
import { resolveEnvironment } from "../../chamber/settings/environment.ts";
import { KEPT_FILE } from "../../chamber/settings/kept.ts";
import { permissionsFromShell, readSources, SETTINGS_FILE } from "../../chamber/settings/sources.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import type { Access } from "../../core/settings.ts";
import { accessFor } from "../../core/settings.ts";
import { NO_OVERRIDES } from "../../core/state/state.ts";
import { readSleep } from "../../protocol/sleep.ts";
import { listDirectory, statOf } from "../../system/files.ts";
import { expandHome, isWithin, realPathOf, repositoryRoot } from "../../system/folders.ts";
import { packagePath } from "../../system/installation.ts";
import { currentOwner } from "../../system/ownership.ts";
import { findProgram } from "../../system/programs.ts";
import { createFile, removeFile } from "../../system/safe-write.ts";
import { examineRepository } from "../doctor/repository.ts";
import { examineSandbox } from "../doctor/sandbox.ts";
import { excludeFromGit } from "../git-exclude.ts";
import type { Invocation } from "../invocation.ts";
import { agentFlag } from "../invocation.ts";
import { print, printStyled, warn } from "../output.ts";
import { commandsOf } from "../project.ts";
import { registriesOf } from "../registries.ts";
import { bold, dim } from "../style.ts";

export async function init(invocation: Invocation): Promise<void> {
  const [agent, example] = [agentFlag(invocation), invocation.text("example")];
  const repo = repositoryNamed(invocation.text("repo"));
  const folder = repo === null ? invocation.folder : folderApartFrom(repo, invocation);
  const template = await readTemplate(example, agent, folder, repo);
  const paths = makeFolder(folder);
  const isNew = !statOf(paths.settings);
  if (!isNew && repo !== null) {
    throw new CryoError(
      "failed",
      `${paths.dir} already has a cryo.toml, which was kept. For tasks, it needs \`repo\` and a [tasks] table. Or name another folder with -C.`,
    );
  }
  if (!isNew && example !== undefined) {
    throw new CryoError(
      "failed",
      `${paths.dir} already has a cryo.toml, and an example needs its own. Use another folder, or move that file away.`,
    );
  }
  // A chamber of loops alone would start an agent if it were given a plan.
  const files = !isNew && listDirectory(paths.loops).length > 0 ? [] : template.files;
  const hadMessages = statOf(paths.inbox) !== undefined;
  const written = await writeFiles(paths, files, isNew);
  const kept = files.map(({ name }) => name).filter((name) => !written.includes(name));

  print(`${isNew ? "Made a chamber in" : "There is already a chamber in"} ${paths.dir}`);
  const made = [...written, ...(hadMessages ? [] : ["messages/"])];
  if (made.length > 0) print(`  wrote    ${made.join(", ")}`);
  if (kept.length > 0) print(`  kept     ${kept.join(", ")}`);
  if (await excludeFromGit(paths)) print("  ignored  state, logs and messages, in .git/info/exclude");
  if (!isNew && agent !== undefined) warn(`--agent changed nothing, as ${SETTINGS_FILE} is kept. Set \`agent\` there.`);
  if (example !== undefined && kept.length > 0)
    warn(`The example expects its own ${kept.join(", ")}. Compare yours with those in ${template.folder}.`);
  await printGuidance(paths, { isNew, wrotePlan: written.includes("plan.md"), intro: template.intro });
}

/** What `cryo init` writes into an empty folder, with nothing printed. `plan` takes the place of the template's. */
export async function initFolder(folder: string, example: string | undefined, plan: string | null): Promise<Paths> {
  const { files } = await readTemplate(example, undefined, folder, null);
  const paths = makeFolder(folder);
  const planned = files.map(({ name, text }) => ({ name, text: name === "plan.md" ? (plan ?? text) : text }));
  await writeFiles(paths, planned, true);
  await excludeFromGit(paths);
  return paths;
}

/** Returns the names of those that were not there already. */
async function writeFiles(paths: Paths, files: TemplateFile[], isNew: boolean): Promise<string[]> {
  ensureLayout(paths);
  if (isNew) await dropStaleSettings(paths);
  return files.filter((file) => place(paths, file)).map(({ name }) => name);
}

export function examples(): { name: string; intro: string }[] {
  return listDirectory(packagePath("examples"))
    .sort()
    .map((name) => ({ name, intro: introOf(name) }));
}

/** The top of the checkout that `--repo` names, or lies in. */
function repositoryNamed(named: string | undefined): string | null {
  if (named === undefined) return null;
  const folder = named && realPathOf(resolve(expandHome(named)));
  const repo = folder && repositoryRoot(folder);
  if (repo) return repo;
  const why = folder ? `${folder} is in no git repository` : `there is no folder "${named}"`;
  throw new CryoError(
    "bad_request",
    `--repo takes a checkout on this machine, and ${why}. Clone it, or run \`git init\`.`,
  );
}

/** In the checkout a chamber would leave its files there, and around it `main` could change the checkout. */
function folderApartFrom(repo: string, invocation: Invocation): string {
  const folder = realPathOf(invocation.folder) ?? resolve(invocation.folder);
  if (!isWithin(folder, repo) && !isWithin(repo, folder)) return folder;
  if (invocation.text("chamber") === undefined) return `${repo}-backlog`;
  throw new CryoError(
    "bad_request",
    `With --repo, the chamber lies apart from the checkout. Try -C ${quote(`${repo}-backlog`)}.`,
  );
}

function makeFolder(folder: string): Paths {
  try {
    mkdirSync(folder, { recursive: true });
    return chamberPaths(realpathSync.native(folder));
  } catch (error) {
    throw new CryoError("failed", `${folder} can't be used as a folder: ${messageOf(error)}`);
  }
}

/** An earlier chamber at this path may have left a copy, which `tick` would obey. A live or sleeping daemon's copy is not stale. */
async function dropStaleSettings(paths: Paths): Promise<void> {
  const isServed = readSleep(paths.dir) !== null || (await currentOwner(paths.hidden)) !== null;
  if (sessionAround(paths) === null && !isServed) removeFile(join(homeOf(paths), KEPT_FILE));
}

/** The mode comes from the text, since a package manager or an archive may have lost the file's own. */
function place({ dir }: Paths, { name, text }: TemplateFile): boolean {
  const path = join(dir, name);
  mkdirSync(dirname(path), { recursive: true });
  return createFile(path, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
}

export interface TemplateFile {
  /** Its path in the chamber. */
  name: string;
  text: string;
}

export interface Template {
  folder: string;
  files: TemplateFile[];
  /** What an example does and needs: the comment that opens its cryo.toml. */
  intro: string | null;
}

/** An example whose agent is a script asks for the sandbox in the next line. */
const AGENT_LINE = /^agent = "(.*)"(\npermissions = "sandbox")?$/m;

/** Not for a Mac, where nothing starts the daemon again while its user is logged out. */
const IDLE_EXIT_LINES = [
  "",
  "# A service that is idle for this long frees its memory, and starts again for mail or a wake.",
  'idle_exit = "10m"',
];

/** The files of a new chamber, with its agent filled in. */
async function readTemplate(
  example: string | undefined,
  agent: string | undefined,
  cwd: string,
  repo: string | null,
): Promise<Template> {
  const folder = example === undefined ? packagePath("templates", "chamber") : exampleFolder(example);
  const usual = await withAgent(readFileSync(join(folder, SETTINGS_FILE), "utf8"), agent, resolve(cwd), repo);
  const settings = repo === null ? usual : withTasks(usual, repo);
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => statSync(join(folder, name)).isFile())
    // Given a plan, main would start to work beside the tasks.
    .filter((name) => name !== "plan.md" || repo === null || example !== undefined)
    .sort()
    .map((name) => ({ name, text: name === SETTINGS_FILE ? settings : readFileSync(join(folder, name), "utf8") }));
  return { folder, files, intro: example === undefined ? null : introOf(example) };
}

/** As dotted keys, so that a line which is added at the end is still a top-level key. */
function withTasks(settings: string, repo: string): string {
  const { setup, validate } = commandsOf(repo);
  const lines = [
    "# The first readies each task's working copy. The second must pass before a task lands.",
    setup ? `tasks.${stringify({ setup }).trim()}` : '# tasks.setup = "make deps"',
    validate ? `tasks.${stringify({ validate }).trim()}` : '# tasks.validate = "make test"',
    "# How many tasks are worked on at once.",
    "tasks.parallel = 2",
  ];
  return `${settings}\n${lines.join("\n")}\n`;
}

function exampleFolder(name: string): string {
  const names = listDirectory(packagePath("examples")).sort();
  if (names.includes(name)) return packagePath("examples", name);
  const width = Math.max(...names.map(({ length }) => length));
  const lines = names.map((known) => `  ${known.padEnd(width)}  ${introOf(known).split("\n")[0]}`);
  throw new CryoError("bad_request", `There is no example "${name}". The examples are:\n${lines.join("\n")}`);
}

function introOf(example: string): string {
  const [comment = ""] = readFileSync(packagePath("examples", example, SETTINGS_FILE), "utf8").split("\n\n");
  return comment.replace(/^# ?/gm, "");
}

/** An example that brings a script of its own keeps it. Any other gets an installed CLI, found without running it. */
async function withAgent(
  settings: string,
  chosen: string | undefined,
  cwd: string,
  repo: string | null,
): Promise<string> {
  const [, usual = "", sandboxLine] = AGENT_LINE.exec(settings) ?? [];
  const installed = adapterFor([usual]) && ADAPTERS.find(({ name }) => findProgram(name, process.env.PATH, cwd));
  const named = chosen ?? installed?.name ?? usual;
  // Headless, Gemini refuses to edit package.json and its like.
  const agent = named === "gemini" ? "gemini --acp" : named;
  const lines = [
    stringify({ agent }),
    ...(repo === null ? [] : [stringify({ repo })]),
    ...(await accessLines(Boolean(sandboxLine || adapterFor(agentArgv(agent, cwd))), cwd, repo ?? cwd)),
    ...(process.platform === "linux" ? IDLE_EXIT_LINES : []),
  ];
  return settings.replace(AGENT_LINE, () => lines.join("\n"));
}

/** A script is sandboxed only when a person or its example says so. */
async function accessLines(wantsSandbox: boolean, cwd: string, project: string): Promise<string[]> {
  const permissions = permissionsFromShell() ?? (wantsSandbox ? "sandbox" : null);
  const lines = [
    '# In the "sandbox" the agent may run anything, and reaches only what `cryo sandbox` lists.',
    '# "workspace" leaves that to the checks of its CLI, and "full" allows everything.',
    permissions ? `permissions = "${permissions}"` : '# permissions = "sandbox"',
  ];
  // Where there is a chamber, an agent may have written what a package manager would run.
  if (permissions !== "sandbox" || [cwd, project].some((dir) => statOf(join(dir, SETTINGS_FILE)))) return lines;
  const registries = (await registriesOf(project)).map((host) => `"${host}"`).join(", ");
  return [
    ...lines,
    "# It may download from these, such as package registries. You are asked about any other host.",
    `read_hosts = [${registries}]`,
  ];
}

export interface Outcome {
  isNew: boolean;
  wrotePlan: boolean;
  intro: string | null;
}

/** What the agent may do, what stands in its way, and what to type next. */
async function printGuidance(paths: Paths, { isNew, wrotePlan, intro }: Outcome): Promise<void> {
  if (intro) print(`\n${intro}`);
  let [hasAgent, hasSandbox, hasTasks] = [true, true, false];
  try {
    const config = parseConfig(readSources(paths, NO_OVERRIDES, Date.now()), []);
    const { settings } = config;
    const access = accessFor(settings, settings.providers[0], null);
    hasAgent = describeAgent(paths, access);
    const env = resolveEnvironment(config, process.env).forProvider(settings.providers[0].name);
    for (const warning of unsetSecrets(access, env)) warn(warning);
    for (const { level, text } of await examineSandbox(paths, config, process.env)) {
      if (level === "ok") print(`  ${text}`);
      else warn(text);
      if (level === "fault") hasSandbox = false;
    }
    hasTasks = settings.tasks !== null;
    await describeTasks(paths, config);
  } catch (error) {
    warn(messageOf(error));
  }
  const steps = [
    realpathSync.native(".") !== paths.dir && `cd ${quote(paths.dir)}`,
    !hasAgent && "install the agent, or name another in cryo.toml",
    !hasSandbox && "mend the sandbox, or do without it, as the warning says",
    wrotePlan && !intro && "write the job into plan.md",
    hasTasks && !intro && 'cryo task add "TEXT"    # or --from TODO.md',
    "cryo start",
    hasTasks ? "cryo task list" : isNew && !intro ? 'cryo send "What is your plan?" --wait' : "cryo status",
  ].filter(Boolean);
  printStyled(`\n${bold("Next")}`);
  print(steps.map((step, index) => `  ${index + 1}. ${step}`).join("\n"));
  printStyled(`\n${dim(`Every setting is explained in ${packagePath("cryo.toml.example")}`)}`);
}

async function describeTasks(paths: Paths, config: Config): Promise<void> {
  if (!config.settings.tasks) return;
  const { setup, validate } = config.settings.tasks;
  printStyled(`\n${bold("Tasks")}`);
  for (const { level, text } of await examineRepository(paths, config)) {
    if (level === "ok") print(`  ${text}`);
    else warn(text);
  }
  if (setup) print(`  setup     ${setup}`);
  if (validate) print(`  validate  ${validate}`);
  else warn(`No test command is known, so tasks land untested. Set \`tasks.validate\` in ${SETTINGS_FILE}.`);
}

/** Returns whether the agent is installed. */
function describeAgent({ dir }: Paths, access: Access): boolean {
  const argv = agentArgv(access.agent, dir);
  const [program = ""] = argv;
  const advice = adviceFor(access, argv, process.env);
  printStyled(`\n${bold(`Agent: ${access.agent}`)}`);
  const isInstalled = Boolean(findProgram(program, process.env.PATH, dir));
  if (!isInstalled) {
    const names = ADAPTERS.map(({ name }) => name).join(", ");
    warn(
      `${program} is not installed, or not executable. Install it, or set \`agent\` in cryo.toml to a program that ` +
        `you have. These work by name: ${names}. \`cryo demo\` needs none.`,
    );
  }
  for (const restriction of advice.restrictions) print(`  ${restriction}`);
  for (const warning of advice.warnings) warn(warning);
  return isInstalled;
}
