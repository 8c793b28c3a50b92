// Gives a CLI the user's set-up inside: folders of its own, with copies of the settings and links to the rest.
// Those folders lie beside its home, where the agent can't swap one for a link, and cryo writes only directly into them.

import { hash } from "node:crypto";
import { realpathSync, renameSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { stringify } from "smol-toml";
import type { CliFolder, Needs, Variables } from "../agents/adapter.ts";
import { type Fields, fields, text } from "../agents/reading/json.ts";
import { secretsInVariable } from "../chamber/settings/secrets.ts";
import { webAddress } from "../core/web-address.ts";
import { ensureDirectory, listDirectory, statOf } from "../system/files.ts";
import { realPathOf } from "../system/folders.ts";
import { removeFile } from "../system/safe-write.ts";
import { type UserLogin, withStandIns } from "./logins.ts";
import { hostWithPort, type Secret } from "./network.ts";

export interface SetUp {
  env: Variables;
  /** Of the user's. */
  readable: string[];
  writable: string[];
  /** What it was made from. Whoever can write there decides where a key goes. */
  sources: string[];
  /** These are made from inside, where no link of the agent's can lead out. */
  links: { path: string; target: string }[];
  logins: UserLogin[];
  /** Where the user's real logins are, wherever a variable has moved them. */
  hidden: string[];
  /** The keys that the copies have stand-ins for. */
  secrets: Secret[];
}

/** `known` has the keys in variables, and `read` the files that `needs` came from. */
export function setUpIn(home: string, needs: Needs, known: Secret[], read: string[]): SetUp {
  const sources = [...read, ...needs.folders.map(({ from }) => from)];
  const setUp: SetUp = { env: {}, readable: [], writable: [], sources, links: [], logins: [], hidden: [], secrets: [] };
  const hide = hider(needs, known, setUp.secrets);
  for (const [name, value] of Object.entries(needs.env)) {
    const hidden = fields(hide({ env: { [name]: value } }, ["the environment"]).env)[name];
    setUp.env[name] = typeof hidden === "object" ? JSON.stringify(hidden) : (hidden as string | undefined);
  }
  for (const folder of needs.folders) {
    const { at, from, variable, copies = {}, login } = folder;
    // Providers may differ in their account, and one that has a key is not shown the login.
    const account = hash("sha256", `${from} ${Boolean(login?.accounts.length)}`).slice(0, 8);
    const own = `${realpathSync(home)}-${at.replace(/^\./, "").replaceAll("/", "-")}-${account}`;
    ensureDirectory(own, 0o700);
    setUp.writable.push(own);
    setUp.links.push({ path: join(realpathSync(home), at), target: own });
    if (variable) setUp.env[variable] = own;
    for (const name of sharedNames(folder)) {
      const target = realPathOf(join(from, name));
      if (target === null) continue;
      setUp.readable.push(join(from, name));
      setUp.links.push({ path: join(own, name), target });
    }
    const logins = loginsIn(folder);
    setUp.logins.push(...logins);
    if (login) setUp.hidden.push(from, join(from, login.file));
    for (const [name, settings] of Object.entries(copies)) {
      const path = join(own, name);
      const accounts = name === login?.file ? logins : [];
      const copy =
        settings &&
        hide(
          accounts.reduce((all, one) => withStandIns(one, all), settings),
          [join(from, name)],
        );
      if (copy === null) {
        clearFolderAt(path);
        removeFile(path);
      } else placeFile(path, name.endsWith(".toml") ? stringify(copy) : JSON.stringify(copy, null, 2));
    }
  }
  return setUp;
}

function loginsIn({ from, login }: CliFolder): UserLogin[] {
  if (!login) return [];
  const { file, lock = `${file}.lock`, accounts, keychain, names } = login;
  return accounts.map((account) => ({
    ...account,
    file: resolve(from, file),
    lock: resolve(from, lock),
    keychain,
    names,
  }));
}

/** Puts a file directly into a folder of the agent's, which may be at work there. A rename follows no link. */
function placeFile(path: string, content: string): void {
  const staged = `${dirname(path)}.${process.pid}`;
  writeFileSync(staged, content, { mode: 0o600 });
  clearFolderAt(path);
  renameSync(staged, path);
}

/** To delete it would mean to walk where the agent can put a link. */
function clearFolderAt(path: string): void {
  if (statOf(path)?.isDirectory()) renameSync(path, `${path}.${crypto.randomUUID()}`);
}

/** As in a shell, `*` passes over names that begin with a dot. */
function sharedNames({ from, shared = [] }: CliFolder): string[] {
  return shared.flatMap((name) => {
    if (!name.includes("*")) return name;
    return listDirectory(join(from, dirname(name)))
      .filter((entry) => !entry.startsWith(".") && entry.endsWith(basename(name).slice(1)))
      .map((entry) => join(dirname(name), entry));
  });
}

const KEY = /^(key|token|\w*api_?key|\w*bearer_?token|client_?secret)$/i;
/** Here a name is the user's own word, so it says whether the value is a secret. */
const FREE_NAMES = /^(env|environment|set|(http_)?headers|query_params|args|command|url|httpUrl|base_?url)$/i;
/** The CLI fills these in. */
const REFERENCE = /^!|^(\w+ )?\$\w+$|\$\{\w|\{env:/;
const MIN_KEY_LENGTH = 8;

/** Makes copies of settings with a stand-in for each key, and adds those keys to `found`. */
function hider({ models }: Needs, known: Secret[], found: Secret[]): (settings: Fields, place: string[]) => Fields {
  const hostOf = (address: string): string[] => (webAddress(address) ? [hostWithPort(new URL(address))] : []);
  const hostsFor = (key: string, server: string): string[] => [
    ...models.flatMap(({ stored = [], addresses }) =>
      JSON.stringify(stored).includes(JSON.stringify(key).slice(1, -1)) ? addresses.flatMap(hostOf) : [],
    ),
    ...known.flatMap(({ value, hosts }) => (value === key ? hosts : [])),
    ...hostOf(server),
  ];
  const hideText = (value: string, name: string, place: string[], server: string): string => {
    const isFree = place.slice(-2).some((key) => FREE_NAMES.test(key));
    // A flag and its value, or `NAME=value`, may be one word.
    const [, label = name, given = value] = /^(-*\w[\w-]*)(?:=|: )(.+)$/s.exec(value) ?? [];
    const named = isFree ? [...secretsInVariable(name, value), ...secretsInVariable(label, given)] : [];
    const keys = [
      ...known.map((secret) => secret.value),
      ...(REFERENCE.test(value) ? [] : [...named, ...(KEY.test(name) ? [value] : [])]),
    ];
    // The shortest first, so that a header keeps its "Bearer".
    return keys
      .filter((key) => key.length >= MIN_KEY_LENGTH && value.includes(key))
      .sort((a, b) => a.length - b.length)
      .reduce((rest, key, index) => {
        if (!rest.includes(key)) return rest;
        // Sessions that run side by side share the copy, so a place always has the same stand-in.
        const standIn = `fake_value_${hash("sha256", `${place.join()} ${index}`).slice(0, 40)}`;
        const hosts = [...new Set(hostsFor(key, server))];
        if (hosts.length > 0) found.push({ name: `${name} in ${place[0]}`, value: key, hosts, standIn });
        return rest.replaceAll(key, standIn);
      }, value);
  };
  const walk = (value: unknown, name: string, place: string[], server: string): unknown => {
    if (typeof value === "string") return hideText(value, name, place, server);
    if (Array.isArray(value))
      return value.map((one, at) => walk(one, text(value[at - 1]), [...place, String(at)], server));
    if (fields(value) !== value || value instanceof Date) return value;
    const table = fields(value);
    const address = text(table.url ?? table.httpUrl) || server;
    return Object.fromEntries(
      Object.entries(table).map(([key, one]) => [key, walk(one, key, [...place, key], address)]),
    );
  };
  return (settings, place) => fields(walk(settings, "", place, ""));
}
