import { delimiter, isAbsolute } from "node:path";
import type { Variables } from "../agents/adapter.ts";
import { addressVariables } from "../agents/models.ts";
import { isSecret } from "../chamber/settings/secrets.ts";
import { CHANNELS } from "../channels/registry.ts";
import { realPathOf } from "../system/folders.ts";
import { gitSettings } from "./git.ts";
import type { Network } from "./network.ts";
import { isAgents, type PathRule } from "./paths.ts";
import { registryVariables } from "./registries.ts";
import type { SetUp } from "./set-up.ts";
import type { Subject } from "./subject.ts";
import { managerVariables, realSearchPath } from "./toolchains.ts";

/** All that comes in from the daemon's own environment. */
const INHERITED = /^(LANG|LANGUAGE|LC_\w+|TZ|TERM|COLORTERM|NO_COLOR|USER|LOGNAME|SHELL)$/;
/** Which of the toolchains on PATH is meant. */
const TOOLCHAIN = /^((PY|RB)ENV_VERSION|RUSTUP_TOOLCHAIN|VIRTUAL_ENV|CONDA_PREFIX)$/;
/** How the machine reaches the network. Inside, these name the sandbox's proxy and its certificate. */
const WAY_OUT = /^((https?|all|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;
/** A shorter value may stand in any text by chance. */
const MIN_SECRET_LENGTH = 8;

const INSIDE = {
  // Without it, Claude Code won't skip its checks as root.
  IS_SANDBOX: "1",
  // An audit is a POST, which a registry in `read_hosts` would turn into a request.
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_update_notifier: "false",
  // Node's own fetch ignores the proxy otherwise.
  NODE_USE_ENV_PROXY: "1",
  // Node 22 would warn of that at every start. The flag for one warning keeps an older Node from starting.
  ...(process.versions.node.startsWith("22.") && { NODE_NO_WARNINGS: "1" }),
};

export function variablesFor(subject: Subject, needs: SetUp, { secrets }: Network, home: string): Variables {
  const { env, ownNames, untrusted, config, workDir } = subject;
  const tokens = CHANNELS.flatMap((channel) => {
    const target = config.targets[channel.name];
    return target ? channel.tokenVariables(target).flat() : [];
  });
  const isMeant = ([name, value = ""]: [string, string | undefined]): boolean =>
    INHERITED.test(name) ||
    TOOLCHAIN.test(name) ||
    addressVariables().includes(name) ||
    (ownNames.includes(name) && !tokens.includes(name) && !(untrusted && isSecret(name, value)));
  const all = {
    ...INSIDE,
    ...gitSettings(workDir).env,
    ...registryVariables(env),
    ...Object.fromEntries(Object.entries(env).filter(isMeant)),
    ...managerVariables(env),
    PATH: realSearchPath(env),
    HOME: realPathOf(home) ?? home,
    ...needs.env,
  };
  const real = [...secrets.map(({ value }) => value), ...Object.values(subject.secrets)];
  const givesAway = (name: string, value: string): boolean =>
    secrets.some((secret) => secret.name === name) ||
    real.some((secret = "") => secret.length >= MIN_SECRET_LENGTH && value.includes(secret));
  return Object.fromEntries(
    Object.entries(all).filter(([name, value = ""]) => !WAY_OUT.test(name) && !givesAway(name, value)),
  );
}

/** The programs that make the sandbox run outside it, so none may come from a folder that the agent can write. */
export function outerVariables({ env, paths }: Subject, rules: PathRule[]): Variables {
  const folders = (env.PATH ?? "").split(delimiter).flatMap((folder) => {
    const real = isAbsolute(folder) ? realPathOf(folder) : null;
    return real === null || [folder, real].some((form) => isAgents(paths, rules, form)) ? [] : real;
  });
  return {
    // The proxy checks a host's certificate in the client's place, so it must trust what the machine does.
    NODE_EXTRA_CA_CERTS: env.SSL_CERT_FILE,
    NODE_USE_SYSTEM_CA: "1",
    ...Object.fromEntries(Object.entries(env).filter(([name]) => WAY_OUT.test(name))),
    PATH: folders.join(delimiter),
  };
}
