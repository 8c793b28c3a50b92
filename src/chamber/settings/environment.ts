import { CHANNELS, GITHUB_TOKENS } from "../../channels/registry.ts";
import { accessFor } from "../../core/settings.ts";
import { MAIN } from "../../core/vocabulary.ts";
import { webAddress } from "../../core/web-address.ts";
import type { Config } from "./config.ts";
import { extendPath, type Inherited, readEnvFile, type Variables } from "./env-file.ts";
import { loopFile } from "./loops.ts";
import { isSecret, knownSecrets } from "./secrets.ts";
import { ENV_FILE, SETTINGS_FILE } from "./sources.ts";
import { badSetting } from "./toml.ts";

/** No session can do without these, even when another provider sets them. */
const NEVER_REMOVED = ["PATH", "HOME"];

/** The variables of a chamber, with every `${VAR}` filled in. */
export interface Environment {
  /** What a process gets that runs with `provider`; "" is none. */
  forProvider(provider: string): Inherited;
  /** The names that `provider` sets itself. */
  setBy(provider: string): string[];
  /** The names that `.cryo/env` sets. */
  setByChamber: string[];
  notify: Config["file"]["notify"];
  /** Hides the secret values in text that came from the agent. */
  mask(text: string): string;
}

/** Throws `bad_settings` for a variable that is unset or an `env_file` that is missing. */
export function resolveEnvironment(config: Config, inherited: Inherited): Environment {
  const { file, sources } = config;
  const shared = readEnvFile(sources.files[ENV_FILE] ?? "", inherited);
  const known: Inherited = { ...inherited, ...shared };
  const expand = (key: string, value: string): string =>
    value.replace(/\$\{([A-Za-z_]\w*)\}/g, (_, name: string) => {
      const found = Object.hasOwn(known, name) ? known[name] : undefined;
      if (found === undefined)
        throw badSetting(SETTINGS_FILE, key, `${name} is not set. Add the line ${name}=… to ${ENV_FILE}.`);
      return found;
    });

  const providers = new Map<string, Variables>();
  for (const [index, { name, env, env_file }] of file.providers.entries()) {
    const fileText = env_file === undefined ? "" : sources.files[env_file];
    if (fileText === undefined)
      throw badSetting(SETTINGS_FILE, `providers.${index}.env_file`, `there is no file ${env_file}.`);
    const expanded = Object.entries(env).map(([key, value]) => [key, expand(`providers.${index}.env.${key}`, value)]);
    const fromFile = readEnvFile(fileText, known);
    const own: Variables = Object.fromEntries(expanded);
    if (own.PATH) own.PATH = extendPath(own.PATH, { ...known, ...fromFile });
    providers.set(name, { ...fromFile, ...own });
  }
  const providerNames = [...providers.values()].flatMap(Object.keys).filter((name) => !NEVER_REMOVED.includes(name));
  const common = Object.fromEntries(Object.entries(inherited).filter(([name]) => !providerNames.includes(name)));

  const notify = { ...file.notify };
  for (const key of ["webhook", "command", "heartbeat_url"] as const)
    notify[key] &&= expand(`notify.${key}`, notify[key]);
  for (const key of ["webhook", "heartbeat_url"] as const) {
    if (notify[key] !== undefined && !webAddress(notify[key]))
      throw badSetting(SETTINGS_FILE, `notify.${key}`, "expected an address that starts with https:// or http://.");
  }
  return {
    forProvider: (provider) => ({ ...common, ...shared, ...providers.get(provider) }),
    setBy: (provider) => Object.keys(providers.get(provider) ?? {}),
    setByChamber: Object.keys(shared),
    notify,
    mask: knownSecrets(config, inherited).mask,
  };
}

/** Whose variables a process gets. */
export interface Consumer {
  loop: string;
  provider: string;
  /** The variables from which its agent takes a key; null where nothing says which. */
  keys: string[] | null;
  /** Those of all the chamber's agents. */
  allKeys: string[];
  /** It is cryo's own git or gh, or a command of the user's such as `publish`, and no agent's work. */
  isOwn?: boolean;
}

/** Leaves out what only cryo or another provider uses, unless the user's own settings for this work name it. */
export function neededVariables(
  config: Config,
  environment: Environment,
  { loop, provider, keys, allKeys, isOwn }: Consumer,
): Inherited {
  const all = environment.forProvider(provider);
  const ownSettings = loop === MAIN ? config.settings.validate : config.sources.files[loopFile(loop)];
  const needed = [...(keys ?? []), ...environment.setBy(provider), ...variablesIn(ownSettings ?? "")];
  const github = isOwn || mayRunGh(config, loop, provider) ? [] : githubTokens(config);
  const withheld = [...othersVariables(config, all, provider), ...github, ...(keys ? allKeys : [])].filter(
    (name) => !needed.includes(name),
  );
  return Object.fromEntries(Object.entries(all).filter(([name]) => !withheld.includes(name)));
}

/** Those with which cryo itself reaches GitHub. */
function githubTokens({ targets, settings }: Config): string[] {
  if (settings.tasks?.land === "pr") return GITHUB_TOKENS;
  return CHANNELS.flatMap(({ name, identity, tokenVariables }) => {
    const target = targets[name];
    return target && !identity ? tokenVariables(target).flat() : [];
  });
}

/** A check or a job has no provider, and goes by the first. */
function mayRunGh({ settings }: Config, loop: string, provider: string): boolean {
  const one = settings.providers.find(({ name }) => name === provider) ?? settings.providers[0];
  const spec = settings.loops.find(({ name }) => name === loop) ?? null;
  return one !== undefined && accessFor(settings, one, spec).tools.some((tool) => /^gh( |$)/.test(tool));
}

/** The variables that are there for cryo's own posts, or for another provider than this one. */
function othersVariables({ file, targets }: Config, env: Inherited, provider: string): string[] {
  const { webhook = "", heartbeat_url = "", command = "" } = file.notify;
  const holdsSecret = (name: string): boolean => isSecret(name, env[name] ?? "");
  const isAddress = (name: string): boolean => webAddress(env[name] ?? "") !== null;
  const inAddresses = variablesIn([webhook, heartbeat_url, ...(command.match(/https?:\/\/\S+/g) ?? [])].join(" "));
  const inCommand = variablesIn(command).filter((name) => holdsSecret(name) || isAddress(name));
  // Only a bot serves cryo alone. GitHub's token also serves commands such as `publish`.
  const bots = CHANNELS.flatMap((channel) => {
    const target = targets[channel.name];
    return target && channel.identity ? channel.tokenVariables(target).flat() : [];
  });
  const keys = file.providers.flatMap(({ env: own }) =>
    Object.entries(own).flatMap(([key, value]) =>
      variablesIn(value).filter((name) => holdsSecret(name) || isSecret(key, env[name] ?? "")),
    ),
  );
  const own = file.providers.find(({ name }) => name === provider)?.env ?? {};
  const needed = [...NEVER_REMOVED, "USER", ...variablesIn(Object.values(own).join(" "))];
  return [...inAddresses, ...inCommand, ...bots, ...keys].filter((name) => !needed.includes(name));
}

/** The names in each `$NAME` and `${NAME}`. */
export function variablesIn(text: string): string[] {
  return [...text.matchAll(/\$\{?([A-Za-z_]\w*)/g)].map(([, name = ""]) => name);
}
