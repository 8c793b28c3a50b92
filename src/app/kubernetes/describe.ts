import { existsSync, openSync, statSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { split } from "shlex";
import { stringify } from "smol-toml";
import * as v from "valibot";
import { isInterpreter } from "../../agents/rules.ts";
import { decodeText } from "../../chamber/decode.ts";
import type { Paths } from "../../chamber/paths.ts";
import { type Config, ownName, parseConfig } from "../../chamber/settings/config.ts";
import { readEnvFile, type Variables } from "../../chamber/settings/env-file.ts";
import type { Environment } from "../../chamber/settings/environment.ts";
import { resolveEnvironment } from "../../chamber/settings/environment.ts";
import { SettingsSchema } from "../../chamber/settings/schema.ts";
import { isSecret, knownSecrets } from "../../chamber/settings/secrets.ts";
import { ENV_FILE, readSources, SETTINGS_FILE, settingsTable } from "../../chamber/settings/sources.ts";
import { parseTable } from "../../chamber/settings/toml.ts";
import { chamberName } from "../../chamber/settings/values.ts";
import { readSharedConfig, sharedConfigPath } from "../../chamber/shared/config.ts";
import { formatSize, MIB, readWithin } from "../../chamber/size-limits.ts";
import { KEY_FILES } from "../../channels/registry.ts";
import { knownAgentOf } from "../../core/agent-program.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { type Access, accessFor } from "../../core/settings.ts";
import { NO_OVERRIDES } from "../../core/state/state.ts";
import { cronProblem } from "../../core/time/cron.ts";
import type { Requests } from "../../protocol/requests.ts";
import { withFile } from "../../system/files.ts";
import type { Chamber } from "../chamber.ts";
import { buildManifests, buildSecret, type Manifest, MOUNTED, type PackedFile } from "./manifests.ts";
import { FIRST, SETTINGS } from "./unpack.ts";

type Request = Requests["kubernetes"];

/** A CronJob's name may be no longer, and a StatefulSet's pods can't be made from a longer one. */
const MAX_NAME_LENGTH = 52;
const MAX_CONFIG_MAP_BYTES = MIB;

/** The manifests for the folder's settings as they are now, and what the user must do beside applying them. */
export function describeCluster({ paths }: Chamber, { image, tick, name, files }: Request["params"]): Request["data"] {
  if (!/^[A-Za-z0-9][\w.:/@-]*$/.test(image))
    throw refusal(`"${image}" is not an image's name. Write it as registry.example.com/cryo:1.`);
  const { config, objectName, keyless, keyFiles, shared, variables } = readDeployment(paths, name ?? null);
  refuseSandboxes(config);
  const secretFiles = [ENV_FILE, ...keyFiles.map(({ source }) => source)];
  const first = firstFiles(paths.dir, config, files ?? [], secretFiles);
  const packed = [...settingsFiles(config, keyless, secretFiles), ...first];
  checkPacked(packed, config, keyless);

  const manifests = buildManifests({
    name: objectName,
    image,
    schedule: typeof tick === "string" ? checkSchedule(tick) : null,
    timeZone: tick && config.file.timezone ? canonicalZone(config.file.timezone) : undefined,
    files: packed,
    keyFiles,
    needsKeys: variables.length > 0,
  });
  const origin = (variable: string): string =>
    keyless.moved.find((one) => one.variable === variable)?.setting ?? (variable in shared ? ENV_FILE : "");
  const secrets = [
    ...variables.map((variable) => `  ${variable}${origin(variable) && `  (from ${origin(variable)})`}`),
    ...keyFiles.map(({ source }) => `  the file ${source}`),
  ];
  const command = `cryo kubernetes --secret${name ? ` --name ${name}` : ""} | kubectl apply --server-side -f -`;
  const steps = [
    [
      `The pod takes its keys from Secrets. Put any that the agent needs in ${ENV_FILE}, and run: ${command}`,
      ...secrets,
    ].join("\n"),
  ];
  const names = first.map(({ path }) => path.slice(FIRST.length + 1)).join(", ") || "no file";
  steps.push(`Beside its settings, the pod starts with ${names}. Name any other that the job needs with --file.`);
  return { manifests, steps: [...steps, ...leftBehind(config)] };
}

/** The Secrets that the manifests name. It is no request, so that no agent can ask its daemon for the keys. */
export function describeSecrets(paths: Paths, name: string | null): Manifest[] {
  const { config, objectName, keyless, keyFiles, shared, variables } = readDeployment(paths, name);
  const environment = resolveEnvironment(config, process.env);
  const values = variables.map((variable): [string, string] => [
    variable,
    keyless.moved.find((one) => one.variable === variable)?.filled(environment) ??
      shared[variable] ??
      process.env[variable] ??
      "",
  ]);
  const files = keyFiles.map(({ key, source }): [string, string] => [key, config.sources.files[source] ?? ""]);
  return [
    buildSecret(`${objectName}-keys`, values),
    ...(files.length > 0 ? [buildSecret(`${objectName}-files`, files)] : []),
  ];
}

interface Parts {
  config: Config;
  objectName: string;
  keyless: Keyless;
  keyFiles: { source: string; key: string; path: string }[];
  shared: Variables;
  /** The names that the pod needs from its Secret. */
  variables: string[];
}

function readDeployment(paths: Paths, name: string | null): Parts {
  // The pod's CRYO_PERMISSIONS counts, and not this shell's.
  const config = parseConfig({ ...readSources(paths, NO_OVERRIDES, Date.now()), permissions: "workspace" }, []);
  const chamber = ownName(paths, config);
  const objectName = checkName(name ?? nameFrom(chamber));
  const keyless = withoutKeys(config, chamber, `${MOUNTED}/keys`);
  const keyFiles = [
    ...keyless.envFiles.map(({ source, name: key }) => ({ source, key, path: `keys/${key}` })),
    ...KEY_FILES.filter((source) => source in config.sources.files).map((source) => ({
      source,
      key: basename(source),
      path: `${SETTINGS}/${source}`,
    })),
  ];
  const shared = readEnvFile(config.sources.files[ENV_FILE] ?? "", {});
  const named = [...keyless.text.matchAll(/"\$\{(\w+)\}"/g)].flatMap(([, variable]) => variable ?? []);
  const variables = [...new Set([...Object.keys(shared), ...named])].filter((one) => !/^(PATH|HOME)$/.test(one));
  return { config, objectName, keyless, keyFiles, shared, variables };
}

/** With cryo's own, no session would start. Codex would, have every command fail, and be paid for it. */
function refuseSandboxes({ settings }: Config): void {
  const isSandboxed = ({ agent, permissions }: Access): boolean =>
    knownAgentOf(agent) === "codex" &&
    permissions !== "full" &&
    !/danger-full-access|--dangerously-bypass|--yolo/.test(agent);
  const loops = settings.loops.filter(({ action }) => action.kind !== "run");
  const uses = settings.providers.flatMap((provider) =>
    [null, ...loops].map((loop) => accessFor(settings, provider, loop)),
  );
  if (uses.some(({ permissions }) => permissions === "sandbox"))
    throw refusal(
      `The sandbox can't be made in a restricted pod, which allows no user namespaces. The pod is a boundary of its own, so set permissions = "workspace" or "full". There, hosts and [secrets] hold nothing back: limit its network with a NetworkPolicy.`,
    );
  if (uses.some(isSandboxed))
    throw refusal(
      `Codex's sandbox can't start in a restricted pod, so it could run no command. Set permissions = "full" for it, and let the pod be its sandbox.`,
    );
}

/** Kubernetes looks a zone up letter for letter, and takes no offset. */
function canonicalZone(timeZone: string): string {
  const name = new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  if (/^[A-Z]/.test(name)) return name;
  throw refusal(`A CronJob can't follow the timezone "${timeZone}". Name a place, such as "Europe/Rome".`);
}

/** A chamber that leaned on the shared file would otherwise run with no budget, and tell nobody. */
function leftBehind({ file }: Config): string[] {
  const { limits, notify } = readSharedConfig();
  const { webhook, command, heartbeat_url } = file.notify;
  const tables = [
    Object.values(limits).some((limit) => limit > 0) && "[limits]",
    notify && !(webhook || command || heartbeat_url) && "[notify]",
  ].filter(Boolean);
  if (tables.length === 0) return [];
  return [
    `The pod does not get the ${tables.join(" and ")} of ${sharedConfigPath()}. Write what it needs in ${SETTINGS_FILE}, and run this again.`,
  ];
}

function settingsFiles({ sources }: Config, keyless: Keyless, secretFiles: string[]): PackedFile[] {
  return Object.entries(sources.files)
    .filter(([name]) => !secretFiles.includes(name))
    .map(([name, typed]) => {
      const plain = name.startsWith("loops/") ? `${stringify(parseTable(name, typed)).trimEnd()}\n` : typed;
      return { path: `${SETTINGS}/${name}`, text: name === SETTINGS_FILE ? keyless.text : plain, isProgram: false };
    });
}

/** The plan, the memory, the chamber's files that the settings name, and those that were asked for. */
function firstFiles(
  dir: string,
  { file, settings, sources }: Config,
  asked: string[],
  secretFiles: string[],
): PackedFile[] {
  const inside = (path: string): string => relative(dir, resolve(dir, path));
  const accesses = [file, ...file.providers, ...settings.loops.map(({ access }) => access)];
  const commands = [
    file.validate,
    ...accesses.map(({ agent }) => agent),
    ...[file, ...settings.loops.map(({ access }) => access)].flatMap(({ tools }) => tools ?? []),
    ...settings.loops.flatMap(({ action, when, setup, validate, publish }) => [
      action.kind === "run" ? action.command : null,
      when,
      setup,
      validate,
      publish,
    ]),
  ];
  const named = [
    "plan.md",
    settings.memoryFile,
    ...settings.loops.flatMap(({ action }) => (action.kind === "prompt_file" ? action.path : [])),
    ...commands.flatMap((command) => scriptOf(command ?? "")),
  ].filter((path) => !inside(path).startsWith("../") && existsSync(resolve(dir, path)));
  return [...new Set([...named, ...asked].map(inside))].map((name) => {
    if (name.startsWith("../")) throw refusal(`${name} is outside the chamber. Put it in the image, or move it in.`);
    if (name in sources.files || name.startsWith(".cryo/") || secretFiles.map(inside).includes(name))
      throw refusal(`${name} holds settings, keys or cryo's own state. Leave it out of --file.`);
    try {
      const stats = statSync(join(dir, name));
      if (!stats.isFile()) throw new Error("it is not a regular file");
      const text = decodeText(withFile(openSync(join(dir, name), "r"), (fd) => readWithin(fd, MAX_CONFIG_MAP_BYTES)));
      if (text.includes("\0")) throw new Error("it is not text");
      return { path: `${FIRST}/${name}`, text, isProgram: (stats.mode & 0o100) !== 0 };
    } catch (error) {
      throw refusal(
        `${name} can't go in a ConfigMap: ${messageOf(error)}. Name text files, and put others in the image.`,
      );
    }
  });
}

/** As in `./job.sh`, `"$CRYO_DIR/job.sh"` and `sh job.sh`. */
function scriptOf(command: string): string[] {
  try {
    const [program = "", argument = ""] = split(command).map((word) => word.replace(/^\$\{?CRYO_DIR\}?\//, "./"));
    if (program.startsWith("./")) return [program];
    return isInterpreter(basename(program)) && /\.[a-z]+$/i.test(argument) ? [argument] : [];
  } catch {
    return [];
  }
}

function checkPacked(packed: PackedFile[], config: Config, { moved }: Keyless): void {
  // Inline values are in `moved`. Left in, a reference such as "${MY_KEY}" would pass for a key itself.
  const providers = config.file.providers.map((provider) => ({ ...provider, env: {} }));
  const mask = knownSecrets({ ...config, file: { ...config.file, providers } }, process.env).mask;
  for (const { path, text } of packed) {
    if (mask(text) === text && !moved.some(({ value, isKey }) => isKey && text.includes(value))) continue;
    const name = path.slice(path.indexOf("/") + 1);
    throw refusal(
      `${name} holds one of the chamber's keys, and a ConfigMap is not secret. Use a variable there instead.`,
    );
  }
  if (packed.reduce((bytes, { text }) => bytes + Buffer.byteLength(text), 0) > MAX_CONFIG_MAP_BYTES)
    throw refusal(
      `The settings and first files pass a ConfigMap's limit of ${formatSize(MAX_CONFIG_MAP_BYTES)}. Put large files in the image.`,
    );
}

function nameFrom(chamberName: string): string {
  const words = chamberName
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .match(/[a-z0-9]+/g);
  if (!words) throw refusal(`"${chamberName}" has no letter that Kubernetes takes in a name. Choose one with --name.`);
  return ["cryo", ...words].join("-");
}

function checkName(name: string): string {
  if (name.length <= MAX_NAME_LENGTH && /^[a-z]([a-z0-9-]*[a-z0-9])?$/.test(name)) return name;
  throw refusal(
    `Kubernetes won't take the name "${name}". Choose one with --name: up to ${MAX_NAME_LENGTH} small letters, digits and "-", starting with a letter.`,
  );
}

/** Kubernetes knows fewer forms than cryo's own loops do. */
function checkSchedule(typed: string): string {
  const line = typed.trim().split(/\s+/).join(" ");
  if (/^@(yearly|annually|monthly|weekly|daily|hourly)$/i.test(line)) return line.toLowerCase();
  const fields = line.split(" ");
  const isPlain =
    fields.length === 5 &&
    fields.every((field) => /^((\*|(\d+|[a-z]{3})(-(\d+|[a-z]{3}))?)(\/\d+)?(,(?!$)|$))+$/i.test(field)) &&
    !/(?<![/\d])7/.test(fields[4] ?? "");
  const problem = isPlain ? cronProblem(line) : "it takes five plain fields, with 0 for Sunday";
  if (problem === null) return line;
  throw refusal(`--tick "${typed}" is not a schedule for Kubernetes: ${problem}. An example is "*/15 * * * *".`);
}

function refusal(message: string): CryoError {
  return new CryoError("bad_request", message);
}

const REFERENCE = /^\$\{[A-Za-z_]\w*\}$/;
/** Any other value may hold a key, as the address of a database does. */
const PLAIN_VARIABLE = /^(PATH|HOME|(\w+_)?MODEL)$/;

/** Gives a value with each `${VAR}` in it filled in. */
type Filled = (environment: Environment) => string | undefined;

/** `cryo.toml` with its keys taken out. */
export interface Keyless {
  text: string;
  /** The variables that stand in for values typed inline, each with the setting that it came from. */
  moved: { variable: string; setting: string; value: string; isKey: boolean; filled: Filled }[];
  /** The providers' env files, each with the name that it has in the pod. */
  envFiles: { source: string; name: string }[];
}

/** Written anew from the parsed table, so that a key in a comment or under a misspelt setting is left behind too. */
function withoutKeys({ file, sources }: Config, chamber: string, keysFolder: string): Keyless {
  const typed = settingsTable(sources.files[SETTINGS_FILE] ?? "");
  const table = Object.fromEntries(Object.entries(typed).filter(([key]) => key in SettingsSchema.entries));
  // Every pod's folder has the same name.
  if (v.is(chamberName, chamber)) table.name ??= chamber;
  const [moved, envFiles]: [Keyless["moved"], Keyless["envFiles"]] = [[], []];
  const move = (setting: string, value: string, isKey: boolean, filled: Filled): string => {
    if (REFERENCE.test(value)) return value;
    const stem = setting.toUpperCase().replace(/\W/g, "_");
    const variable = moved.some((one) => one.variable === stem) ? `${stem}_${moved.length}` : stem;
    moved.push({ variable, setting, value, isKey, filled });
    return `\${${variable}}`;
  };

  if (file.providers.length > 0)
    table.providers = file.providers.map(({ env, env_file, ...provider }, index) => {
      const name = `provider-${index + 1}.env`;
      if (env_file !== undefined) envFiles.push({ source: env_file, name });
      const variables = Object.entries(env).map(([key, value]) => [
        key,
        PLAIN_VARIABLE.test(key)
          ? value
          : move(
              `providers.${provider.name}.${key}`,
              value,
              isSecret(key, value),
              ({ forProvider }) => forProvider(provider.name)[key],
            ),
      ]);
      return { ...provider, env: Object.fromEntries(variables), env_file: env_file && `${keysFolder}/${name}` };
    });
  const { format, ...addresses } = file.notify;
  const notify = Object.entries(addresses).flatMap(([key, value]) =>
    value === undefined
      ? []
      : [[key, move(`notify.${key}`, value, key !== "command", ({ notify }) => notify[key as keyof typeof addresses])]],
  );
  table.notify = notify.length > 0 ? { format, ...Object.fromEntries(notify) } : undefined;
  return { text: `${stringify(table).trimEnd()}\n`, moved, envFiles };
}
