import { delimiter, isAbsolute } from "node:path";
import type { Variables } from "../agents/adapter.ts";
import { addressVariables } from "../agents/models.ts";
import { isSecret } from "../chamber/settings/secrets.ts";
import { CHANNELS } from "../channels/registry.ts";
import { realPathOf } from "../system/folders.ts";
import { gitSettings } from "./git.ts";
import type { Network } from "./network.ts";
import { isWritable, type PathRule } from "./paths.ts";
import type { SetUp } from "./set-up.ts";
import type { Subject } from "./subject.ts";
import { managerVariables, realSearchPath } from "./toolchains.ts";

/** All that comes in from the daemon's own environment. */
const INHERITED = /^(LANG|LANGUAGE|LC_\w+|TZ|TERM|COLORTERM|NO_COLOR|USER|LOGNAME|SHELL)$/;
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
};

export function variablesFor(subject: Subject, needs: SetUp, { secrets }: Network, home: string): Variables {
  const { env, ownNames, untrusted, config, workDir } = subject;
  const tokens = CHANNELS.flatMap((channel) => {
    const target = config.targets[channel.name];
    return target ? channel.tokenVariables(target).flat() : [];
  });
  const isMeant = ([name, value = ""]: [string, string | undefined]): boolean =>
    INHERITED.test(name) ||
    addressVariables().includes(name) ||
    (ownNames.includes(name) && !tokens.includes(name) && !(untrusted && isSecret(name, value)));
  const all = {
    ...INSIDE,
    ...gitSettings(workDir).env,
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
export function outerVariables({ env }: Subject, rules: PathRule[]): Variables {
  const isSafe = (folder: string): boolean =>
    isAbsolute(folder) && ![folder, realPathOf(folder) ?? folder].some((form) => isWritable(rules, form));
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => WAY_OUT.test(name))),
    PATH: (env.PATH ?? "").split(delimiter).filter(isSafe).join(delimiter),
  };
}
