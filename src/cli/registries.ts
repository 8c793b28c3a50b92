// The package registries that a project uses, for the `read_hosts` of a new chamber.

import { homedir } from "node:os";
import { join } from "node:path";
import { parse } from "smol-toml";
import * as v from "valibot";
import { hosts } from "../chamber/settings/values.ts";
import { isLoopback } from "../core/web-address.ts";
import { capture } from "../system/capture.ts";
import { readConfigFile, statOf } from "../system/files.ts";
import { repositoryRoot, xdgFolder } from "../system/folders.ts";

/** Texts with addresses in them. One in `main` takes the place of the public registry. */
interface Said {
  main: unknown[];
  more?: unknown[];
}

interface Manager {
  /** A project that has one of these uses it. */
  files: string[];
  usual: string;
  ask(dir: string): Promise<Said> | Said;
}

const NPM = "registry.npmjs.org";

const MANAGERS: Manager[] = [
  { files: ["package.json"], usual: NPM, ask: (dir) => askLikeNpm(dir, "npm") },
  { files: ["pnpm-lock.yaml"], usual: NPM, ask: (dir) => askLikeNpm(dir, "pnpm") },
  { files: ["yarn.lock"], usual: "registry.yarnpkg.com", ask: askYarn },
  { files: ["requirements.txt", "pyproject.toml", "setup.py", "Pipfile"], usual: "pypi.org", ask: askPip },
  { files: ["uv.lock", "uv.toml"], usual: "pypi.org", ask: askUv },
  { files: ["Cargo.toml"], usual: "index.crates.io", ask: askCargo },
  {
    files: ["go.mod"],
    usual: "proxy.golang.org",
    ask: async (dir) => ({ main: [await answerOf(dir, "go env GOPROXY")], more: ["https://sum.golang.org"] }),
  },
];

/** Where a registry keeps the packages that its index lists. */
const DOWNLOADS: Record<string, string> = {
  "pypi.org": "files.pythonhosted.org",
  "index.crates.io": "static.crates.io",
};

/** Only hosts and ports, so never a login from a URL. */
export async function registriesOf(dir: string): Promise<string[]> {
  if (!statOf(dir)) return [];
  const asked = [...new Set([dir, repositoryRoot(dir) ?? dir])].flatMap((folder) =>
    MANAGERS.filter(({ files }) => files.some((name) => statOf(join(folder, name)))).map(async ({ usual, ask }) => {
      const { main, more = [] } = await ask(folder);
      const named = hostsIn(main);
      return [...(named.length > 0 ? named : [usual]), ...hostsIn(more)];
    }),
  );
  return [...new Set((await Promise.all(asked)).flat().flatMap((host) => [host, DOWNLOADS[host] ?? []].flat()))];
}

function hostsIn(texts: unknown[]): string[] {
  const addresses = texts.flatMap((text) => (typeof text === "string" && text.match(/https?:\/\/[^\s"'|\\]+/g)) || []);
  return addresses
    .flatMap((list) => list.split(/,(?=https?:|direct$|off$)/))
    .flatMap((address) => {
      // A password with a slash in it would make the user's name pass for the host.
      const bare = address.replace(/\/\/.*[^/]@/, "//");
      if (!URL.canParse(bare)) return [];
      const { host, hostname, port, protocol } = new URL(bare);
      const entry = isLoopback(hostname) && !port ? `${host}:${protocol === "http:" ? 80 : 443}` : host;
      return v.is(hosts, [entry]) ? entry : [];
    });
}

/** Empty where the program is missing or fails. None of them may download itself for this. */
async function answerOf(cwd: string, command: string): Promise<string> {
  const [program = "", ...args] = command.split(" ");
  const env = {
    ...process.env,
    COREPACK_ENABLE_NETWORK: "0",
    COREPACK_ENABLE_AUTO_PIN: "0",
    GOTOOLCHAIN: "local",
    npm_config_update_notifier: "false",
    npm_config_manage_package_manager_versions: "false",
  };
  const { exitCode, stdout } = await capture(program, args, { cwd, env, timeoutMs: 20_000 });
  return exitCode === 0 ? stdout : "";
}

function linesWith(pattern: RegExp, text: string): string[] {
  return text.split("\n").filter((line) => pattern.test(line));
}

async function askLikeNpm(dir: string, program: string): Promise<Said> {
  const text = await answerOf(dir, `${program} config list --json`);
  // npm keeps quiet about an address that has a login in it.
  const files = [dir, homedir()].map((folder) => readConfigFile(join(folder, ".npmrc")) ?? "").join("\n");
  const { npm_config_registry, NPM_CONFIG_REGISTRY } = process.env;
  const main = [
    ...linesWith(/^\s*"registry":/, text),
    npm_config_registry || NPM_CONFIG_REGISTRY,
    ...linesWith(/^\s*registry\s*=/, files),
  ].find(Boolean);
  return { main: [main], more: linesWith(/^\s*"?@[^"\s]+:registry\b/, `${text}\n${files}`) };
}

/** Yarn 1 knows only the first key, and later ones only the others. */
async function askYarn(dir: string): Promise<Said> {
  const [classic, modern, scopes] = await Promise.all(
    ["registry", "npmRegistryServer", "npmScopes --json"].map((key) => answerOf(dir, `yarn config get ${key}`)),
  );
  return { main: [classic, modern], more: scopes?.match(/"npmRegistryServer":"[^"]*"/g) ?? [] };
}

async function askPip(dir: string): Promise<Said> {
  const config = (await answerOf(dir, "pip config list")) || (await answerOf(dir, "pip3 config list"));
  const text = `${config}\n${readConfigFile(join(dir, "requirements.txt")) ?? ""}`;
  return {
    main: linesWith(/^(\S+\.index-url=|--index-url|-i\s)/, text),
    more: linesWith(/^(\S+\.|--)extra-index-url/, text),
  };
}

/** uv has no command that prints its settings. */
function askUv(dir: string): Said {
  const { UV_DEFAULT_INDEX, UV_INDEX_URL, UV_INDEX, UV_EXTRA_INDEX_URL } = process.env;
  const tables = [
    tableIn(join(dir, "uv.toml")),
    tableOf(tableOf(tableIn(join(dir, "pyproject.toml")).tool).uv),
    tableIn(join(xdgFolder("XDG_CONFIG_HOME", ".config"), "uv/uv.toml")),
  ];
  const indexes = tables.flatMap(({ index }) => [index].flat().map(tableOf));
  const defaults = indexes.filter((index) => index.default === true).map(({ url }) => url);
  return {
    main: [UV_DEFAULT_INDEX, UV_INDEX_URL, ...tables.map((table) => table["index-url"]), ...defaults],
    more: [
      UV_INDEX,
      UV_EXTRA_INDEX_URL,
      ...tables.flatMap((table) => table["extra-index-url"]),
      ...indexes.map(({ url }) => url),
    ],
  };
}

/** Nor has a stable cargo. */
function askCargo(dir: string): Said {
  const tables = [process.env.CARGO_HOME || join(homedir(), ".cargo"), join(dir, ".cargo")].map((folder) =>
    tableIn(join(folder, "config.toml")),
  );
  const merged = (key: string): Table => Object.assign({}, ...tables.map((table) => tableOf(table[key])));
  const [sources, registries] = [merged("source"), merged("registries")];
  const mirror = String(tableOf(sources["crates-io"])["replace-with"]);
  return {
    main: [tableOf(sources[mirror]).registry, tableOf(registries[mirror]).index],
    more: Object.values(registries).map((registry) => tableOf(registry).index),
  };
}

type Table = Record<string, unknown>;

function tableOf(value: unknown): Table {
  return typeof value === "object" && value !== null ? (value as Table) : {};
}

function tableIn(path: string): Table {
  try {
    return parse(readConfigFile(path) ?? "");
  } catch {
    // Its own tool will say what is wrong with it.
    return {};
  }
}
