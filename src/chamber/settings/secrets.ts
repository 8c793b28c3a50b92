import { join } from "node:path";
import { KEY_FILES } from "../../channels/registry.ts";
import type { Paths } from "../paths.ts";
import type { Config } from "./config.ts";
import { type Inherited, readEnvFile } from "./env-file.ts";
import { ENV_FILE, readSettingsText } from "./sources.ts";

const MASK = "[masked]";
/** Anything shorter would blot out ordinary text. */
const SECRET_LENGTH = 8;
const SECRET_NAME =
  /KEY|TOKEN|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|(^|[_.-])(PASS|PAT|PW|AUTH|COOKIE|SIG|SIGNATURE)$|_PWD$|^(PG|DB|SSH)PASS$/i;
/** Says where a secret is kept, if its value is a path. */
const PLACE_NAME = /(PATH|FILE|DIR|CREDENTIALS)$/i;
/** Whoever knows such an address can post to it. */
const POSTING_NAME = /HOOK|NTFY|HEARTBEAT|HEALTHCHECK|(^|_)PING/i;
const LOGIN = /:\/\/([^\s/:@]*)(?::([^\s/]*))?@/g;
const PARAMETER = /(?:^|[?&; ])([\w-]+)=([^&;\s"']+)/g;
const ADDRESS = /https?:\/\/([^\s"']+)/g;
const RANDOM_PART = /(?<=\/)(?=[\w-]*\d)(?=[\w-]*[a-z])(?:[\w-]*[a-z\d]{20}[\w-]*|[\da-f-]{36})(?![\w-])/gi;
/** A password such as "postgres", which may stand in a text for other reasons. */
const WORD = /^[a-z]{1,12}$/;
const SETTING =
  /(?<![\w-])([\w-]+)["']?[ \t]*=[ \t]*(?:"""([\s\S]*?)"""|'''([\s\S]*?)'''|"([^"\n]*)|'([^'\n]*)|(\S+))/g;
const SETTINGS_DIFF = /^.*(\/(cryo|loops\/[^/\n]+)\.toml|\.env|\/\.env\.[\w.]+)"?\n/;

/** The values that must not be stored, shown or posted, in each way that they may be spelled. */
export class Secrets {
  readonly values: string[];
  /** Longest first, so that a part of one never hides the whole. */
  readonly #spellings: string[];
  /** Those that are more than a word. */
  readonly #keys: string[];

  constructor(values: string[]) {
    this.values = values;
    // Output is copied a line at a time, and a CLI's records spell a secret as JSON does.
    const spellings = values.flatMap((value) => [
      value,
      JSON.stringify(value).slice(1, -1),
      ...value.split("\n"),
      ...(isLogin(value) ? [] : [encodeURIComponent(Buffer.from(value).toString())]),
    ]);
    this.#spellings = [...new Set(spellings)]
      .filter((spelling) => spelling.length >= SECRET_LENGTH || isLogin(spelling))
      .sort((a, b) => b.length - a.length);
    this.#keys = this.#spellings.filter((secret) => !WORD.test(secret));
  }

  readonly mask = (text: string): string => hide(text, this.#spellings);

  /** For text that will be worked from, where a missing word would change its sense. */
  readonly maskKeys = (text: string): string => hide(text, this.#keys);

  /** For masked text that is still being written: leaves off an end that may turn out to be a secret's start. */
  withoutStart(text: string): string {
    let end = text.length;
    for (const secret of this.#spellings)
      for (let at = Math.max(0, text.length - secret.length); at < end; at += 1)
        if (text[at] === secret[0] && secret.startsWith(text.slice(at))) end = at;
    return text.slice(0, end);
  }

  /** The same as `maskKeys`, for a text file. It leaves its other bytes as they are. */
  maskBytes(bytes: Buffer): Buffer {
    const found = this.#keys.filter((secret) => bytes.includes(secret));
    if (found.length === 0) return bytes;
    const asBytes = found.map((secret) => Buffer.from(secret).toString("latin1"));
    return Buffer.from(hide(bytes.toString("latin1"), asBytes), "latin1");
  }

  /** For output that comes in pieces. It holds back only an end that may be the start of a secret. */
  stream(): (piece: Buffer, isLast: boolean) => Buffer {
    const secrets = this.#spellings.map((secret) => Buffer.from(secret).toString("latin1"));
    let held = "";
    return (piece, isLast) => {
      const text = held + piece.toString("latin1");
      const cut = isLast ? text.length : safeCut(text, secrets);
      held = text.slice(cut);
      return Buffer.from(hide(text.slice(0, cut), secrets), "latin1");
    };
  }

  /** Grounds for refusing what can't be masked. A mere word is none. */
  areIn(content: string | Buffer): boolean {
    const bytes = typeof content === "string" ? Buffer.from(content) : content;
    return this.#keys.some((secret) => bytes.includes(secret) || bytes.includes(Buffer.from(secret, "utf16le")));
  }
}

/** All that a process with `inherited` can know. It never throws, though a variable that the settings name is unset. */
export function knownSecrets(config: Config, inherited: Inherited, more: string[] = []): Secrets {
  const fromShell = Object.entries(inherited).flatMap(([name, value]) => secretsInVariable(name, value ?? ""));
  return new Secrets([
    ...fromShell,
    ...secretsInSettings(config, inherited),
    ...(config.sources.replaced ?? []),
    ...more,
  ]);
}

/**
 * For a diff of the chamber's files, which may hold a key that no load has seen: one that was just added to the env file,
 * or that stands in some version of the settings or of a `.env`. For a part of a diff, `whole` is where those may be.
 */
export function maskDiff({ dir }: Paths, config: Config, diff: string, whole: string = diff): string {
  const settings = [...new Set([diff, whole])]
    .join("")
    .split(/^(?=diff --git )/m)
    .filter((part) => SETTINGS_DIFF.test(part));
  const unloaded = Object.entries(readEnvFile(textOrNothing(join(dir, ENV_FILE)), process.env));
  const more = [...settings.flatMap(secretsWrittenIn), ...unloaded.flatMap((entry) => secretsInVariable(...entry))];
  return knownSecrets(config, process.env, more).mask(diff);
}

function textOrNothing(path: string): string {
  try {
    return readSettingsText(path);
  } catch {
    return "";
  }
}

/** Those in the env files, the providers' variables, `[notify]` and the channels' key files. */
export function secretsInSettings({ file, sources }: Config, inherited: Inherited): string[] {
  const read = (name: string | undefined): Inherited => readEnvFile(sources.files[name ?? ""] ?? "", inherited);
  const shared = read(ENV_FILE);
  const known = { ...inherited, ...shared };
  const fill = (text: string): string => text.replace(/\$\{(\w+)\}/g, (_, name: string) => known[name] ?? "");
  const variables = [
    ...Object.entries(shared),
    ...file.providers.flatMap(({ env, env_file }) => [
      ...Object.entries(read(env_file)),
      ...Object.entries(env).map(([name, value]) => [name, fill(value)]),
    ]),
  ];
  const { webhook = "", heartbeat_url = "", command = "" } = file.notify;
  const posting = `${webhook} ${heartbeat_url} ${command.replace(/\$(\w+)/g, "$${$1}")}`;
  return [
    ...variables.flatMap(([name = "", value = ""]) => [
      ...secretsInVariable(name, value),
      ...(value.includes("://") ? (value.match(RANDOM_PART) ?? []) : []),
    ]),
    ...secretsInVariable("webhook", fill(posting)),
    ...KEY_FILES.flatMap((name) => secretsWrittenIn(sources.files[name] ?? "")),
  ];
}

/** For the text of settings that nobody has loaded. It need not parse, and may be a diff. */
function secretsWrittenIn(text: string): string[] {
  return [...text.matchAll(SETTING)].flatMap(([, name = "", ...quoted]) => {
    const value = quoted.find((one) => one !== undefined) ?? "";
    if (/^\$\{?\w+\}?$/.test(value)) return [];
    // In a diff, each further line of a value begins with its mark.
    const unmarked = value.replace(/\n[-+ ]/g, "\n");
    // `[notify] command` holds addresses as a webhook does.
    return secretsInVariable(name === "command" ? "webhook" : name, unmarked);
  });
}

export function isSecret(name: string, value: string): boolean {
  return secretsInVariable(name, value).length > 0;
}

export function secretsInVariable(name: string, value: string): string[] {
  const isPlace = PLACE_NAME.test(name) && /^[~.]*\//.test(value);
  return [
    ...(SECRET_NAME.test(name) && !isPlace ? [value, value.trim()] : []),
    ...[...value.matchAll(LOGIN)].flatMap(([, user = "", password]) => secretsInLogin(user, password)),
    ...[...value.matchAll(PARAMETER)].flatMap(([, key = "", given = ""]) => (SECRET_NAME.test(key) ? given : [])),
    ...[...value.matchAll(/\bBearer +([\w.~+/=-]+)/g)].map(([, token = ""]) => token),
    ...(POSTING_NAME.test(name) ? [...value.matchAll(ADDRESS)].flatMap(secretsInAddress) : []),
  ].filter((secret) => secret.length >= SECRET_LENGTH || isLogin(secret));
}

function secretsInLogin(user: string, password: string | undefined): string[] {
  // A long name with no password is a token.
  if (!password) return user.length >= 20 ? [user] : [];
  if (password.startsWith("${")) return [];
  if (password.length < SECRET_LENGTH || WORD.test(password)) return [`:${password}@`];
  return [password, new URLSearchParams(`p=${password.replace(/[+&]/g, encodeURIComponent)}`).get("p") ?? ""];
}

/** The host alone is no secret, and neither is a short part, such as "services". */
function secretsInAddress([address = "", rest = ""]: string[]): string[] {
  const parts = rest.split(/[/?&=]/).slice(1);
  return parts.some(Boolean) ? [address, rest, ...parts.filter(({ length }) => length >= 16)] : [];
}

/** A weak password counts only where it stands in an address. */
function isLogin(secret: string): boolean {
  return /^:.+@$/.test(secret);
}

/** The last place that is inside no secret, whatever follows the text. */
function safeCut(text: string, secrets: string[]): number {
  let cut = text.length;
  for (let at = cut - 1; at > cut - (secrets[0]?.length ?? 0) && at >= 0; at -= 1) {
    const spansCut = (secret: string): boolean =>
      at + secret.length > cut && secret[0] === text[at] && secret.startsWith(text.slice(at, at + secret.length));
    if (secrets.some(spansCut)) cut = at;
  }
  return cut;
}

function hide(text: string, secrets: string[]): string {
  return secrets.reduce((masked, secret) => masked.replaceAll(secret, isLogin(secret) ? `:${MASK}@` : MASK), text);
}
