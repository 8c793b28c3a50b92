// The process that makes one sandbox, runs a command in it, and is its proxy. The library's state is module-wide.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import type { Duplex } from "node:stream";
import { SandboxManager, type SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";
import { bwrapCanDisableUserns } from "@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js";
import { quote } from "shlex";
import { messageOf } from "../../core/errors.ts";
import { namesHost } from "../../core/web-address.ts";
import { sendRequest } from "../../protocol/socket.ts";
import { explainFault, missingPrograms } from "../faults.ts";
import { FAULT_FILES, removeFolder } from "../folder.ts";
import type { Order } from "../wrap.ts";
import { type Ask, configFor, finishMounts, finishProfile } from "./config.ts";
import { forwardLines, openHop } from "./forward.ts";
import { endRenewals } from "./renew.ts";
import { beginSetUp } from "./set-up.ts";
import { Uncovered, watchHidden } from "./uncovered.ts";
import { whichSync } from "./which.ts";

const CANNOT_RUN = 125;
/** Whoever ends the helper means its command too, which has this long to say what it cost. */
const GRACE_MS = 1500;
const IS_LINUX = process.platform === "linux";
const OWN_LOOPBACK = "localhost,127.0.0.1,::1";
const CARRIED = "# cryo copies this from the user's settings at each start.";

/** The script comes down a pipe, so its values are on no command line. A line sent back says that the sandbox stands. */
const READ_SCRIPT = 'eval "$(cat <&4)"';
/** Until then, stderr is a pipe too, for what bubblewrap has to say. */
const HAS_STARTED = "echo >&4; exec 2>&3";
/** The daemon may have been left others by whatever started it. */
const CLOSE_OTHERS = 'for fd in /dev/fd/*; do fd=${fd##*/}; [ "$fd" -le 2 ] || eval "exec $fd>&-"; done';
/** Bubblewrap would die of a signal that is meant for the command, and take that with it before it could answer. */
const DEAF = IS_LINUX ? "trap '' TERM INT HUP; " : "";
const HEAR_AGAIN = `if env --default-signal true 2>/dev/null; then set -- env --default-signal /bin/sh -c 'exec "$@"' cryo "$@"; fi`;

export async function runHelper(order: Order, argv: string[]): Promise<number> {
  let code: number;
  try {
    const { command, script } = await prepare(order, argv);
    code = await run(order, command, script);
  } catch (error) {
    if (error instanceof Uncovered) writeFileSync(join(order.folder, FAULT_FILES.crash), error.message);
    else writeFileSync(join(order.folder, FAULT_FILES.sandbox), explainFault(messageOf(error)));
    return CANNOT_RUN;
  } finally {
    await endRenewals();
    await SandboxManager.reset();
  }
  process.chdir("/");
  removeFolder(order.folder);
  return code;
}

async function prepare(order: Order, argv: string[]): Promise<{ command: string; script: string }> {
  const missing = missingPrograms(process.env.PATH);
  if (missing) throw new Error(missing);
  const tmpDir = join(order.folder, "tmp");
  mkdirSync(tmpDir);
  const forwards = await Promise.all(
    (IS_LINUX ? order.forwards : []).map(async (one) => ({
      port: one.port,
      target: one.isInspected ? `127.0.0.1:${await openHop(one)}` : `${one.host}:${one.port}`,
      isHop: one.isInspected,
    })),
  );
  const ask = askerFor(order);
  const ownHosts = forwards.flatMap(({ target, isHop }) => (isHop ? target : []));
  const config = configFor(order, { tmpDir, ownHosts, hasUnixSockets: locksNamespaces(), ask });
  for (const { name, value, standIn } of order.secrets) if (!standIn) process.env[name] = value;
  await initialize(config, ask);
  // The way to the proxy lies in the machine's temporary folder, which is hidden.
  const sockets = [SandboxManager.getLinuxHttpSocketPath(), SandboxManager.getLinuxSocksSocketPath()];
  const allowRead = [...(config.filesystem.allowRead ?? []), ...sockets.flatMap((path) => path ?? [])];
  const wrapped = await SandboxManager.wrapWithSandbox(READ_SCRIPT, undefined, {
    filesystem: { ...config.filesystem, allowRead },
  });
  const command = (IS_LINUX ? finishMounts : finishProfile)(wrapped, [
    ...order.paths,
    { path: tmpDir, access: "write" },
  ]);

  // macOS has one loopback, so there a key for a model on it is swapped only if its client goes by the proxy.
  const direct = IS_LINUX || order.inClear.length === 0 ? OWN_LOOPBACK : "";
  // The proxy signs for every host, and Node would parse the library's whole bundle at each start.
  const authority = SandboxManager.getMitmCA()?.certPath;
  const env = { ...order.env, TMPDIR: tmpDir, NO_PROXY: direct, no_proxy: direct, NODE_EXTRA_CA_CERTS: authority };
  const script = [
    ...beginSetUp(order),
    ...forwards.flatMap(({ port, target }) => forwardLines(port, target)),
    ...Object.entries(order.homeFiles).map(([name, text]) => homeFileLine(join(order.env.HOME ?? tmpDir, name), text)),
    `cd ${quote(order.workDir)} || exit`,
    HAS_STARTED,
    CLOSE_OTHERS,
    `set -- ${argv.map(quote).join(" ")}`,
    HEAR_AGAIN,
    ...Object.entries(env).flatMap(([name, value]) =>
      value !== undefined && /^[A-Za-z_]\w*$/.test(name) ? `export ${name}=${quote(value)}` : [],
    ),
    'exec "$@"',
  ];
  return { command, script: script.join("\n") };
}

/** Written from inside, where no link that the agent left can lead anywhere. Another sandbox may be reading the file. */
function homeFileLine(path: string, text: string): string {
  const [file, whole] = [quote(path), quote(`${CARRIED}\n${text}`)];
  if (!text) return `if [[ -f ${file} && $(<${file}) == ${quote(CARRIED)}* ]]; then rm -f ${file}; fi`;
  const write = `mkdir -p ${quote(dirname(path))} && echo ${whole} >${file}.$CRYO_RUN && mv -f ${file}.$CRYO_RUN ${file}`;
  return `[[ -f ${file} && $(<${file}) == ${whole} ]] || { ${write}; }`;
}

/** The library gives its relay 0.6 s to start, which a busy machine may miss. */
async function initialize(config: SandboxRuntimeConfig, ask: Ask, triesLeft: number = 10): Promise<void> {
  try {
    await SandboxManager.initialize(config, async ({ host, port }) => {
      const answer = await ask(host, port);
      return answer === true || { allow: false, reason: answer };
    });
  } catch (error) {
    if (triesLeft === 0 || !messageOf(error).includes("bridge sockets")) throw error;
    await SandboxManager.reset();
    await initialize(config, ask, triesLeft - 1);
  }
}

/** An older bubblewrap can't keep a process from making a namespace of its own. The library's filter does that, and bars Unix sockets too. */
function locksNamespaces(): boolean {
  return IS_LINUX && bwrapCanDisableUserns(whichSync("bwrap") ?? "bwrap");
}

/** Throws if the command never started, or had to be ended. */
async function run({ mark, paths }: Order, command: string, script: string): Promise<number> {
  let uncovered = "";
  if (IS_LINUX)
    watchHidden(paths, (path) => {
      child.kill("SIGKILL");
      uncovered ||= path;
    });
  const child = spawn("/bin/sh", ["-c", `${DEAF}exec ${command}`], {
    env: { PATH: process.env.PATH, CRYO_RUN: mark },
    stdio: ["inherit", "inherit", "pipe", process.stderr.fd, "pipe"],
  });
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"])
    process.on(signal, () => setTimeout(() => child.kill("SIGKILL"), GRACE_MS));
  let [hasStarted, complaint] = [false, ""];
  child.stderr?.on("data", (chunk) => {
    complaint = `${complaint}${chunk}`.slice(-2000);
  });
  const pipe = child.stdio[4] as Duplex;
  pipe.on("error", () => undefined).end(script);
  pipe.on("data", () => {
    hasStarted = true;
  });
  // Only on Linux does all that holds the pipes end with the command.
  const [code, signal] = (await once(child, IS_LINUX ? "close" : "exit")) as [number | null, NodeJS.Signals | null];
  if (uncovered) throw new Uncovered(uncovered);
  if (signal) return 128 + constants.signals[signal];
  if (!hasStarted && code !== 0) throw new Error(complaint.trim() || `It exited with code ${code}.`);
  return code ?? CANNOT_RUN;
}

function askerFor({ asks, mark, hosts }: Order): Ask {
  const isQuiet = (name: string): boolean =>
    hosts.some(({ host, access }) => access === "quiet" && namesHost(host, name));
  return async (name, port) => {
    const bare = name.includes(":") ? `[${name}]` : name.toLowerCase().replace(/\.$/, "");
    const host = port === undefined || port === 80 || port === 443 ? bare : `${bare}:${port}`;
    const refusal = `${host} is not allowed. The user can add it to hosts in cryo.toml.`;
    if (!asks || isQuiet(bare)) return refusal;
    const request = { cmd: "network.ask", mark, loop: asks.loop, host };
    const reply = await sendRequest(asks.dir, request).catch(() => null);
    if (!reply?.ok) return refusal;
    return (reply.data as { allowed: boolean }).allowed || reply.message;
  };
}
