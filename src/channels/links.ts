import type { TwoWayName } from "../chamber/settings/channels.ts";
import { resolveEnvironment } from "../chamber/settings/environment.ts";
import { githubLink } from "./github/link.ts";
import type { Link, TwoWayLink } from "./link.ts";
import { commandLink } from "./notify/command.ts";
import { webhookLink } from "./notify/webhook.ts";
import type { Chamber } from "./site.ts";
import { zulipLink } from "./zulip/link.ts";

export interface Links extends Record<TwoWayName, TwoWayLink | null> {
  webhook: Link | null;
  command: Link | null;
  /** The address to call. */
  heartbeat: string | null;
}

/** The services that the settings in use name, whether their sync is on or not. */
export function createLinks({ paths, config }: Chamber): Links {
  const environment = resolveEnvironment(config, process.env);
  const { webhook, format, command, heartbeat_url } = environment.notify;
  const env = environment.forProvider("");
  const { zulip, gh } = config.targets;
  // The agent can write to the outbox itself, past the masking of `cryo-agent send`.
  const masking = <Kind extends Link>(link: Kind): Kind => ({
    ...link,
    pack: (post) => link.pack({ ...post, subject: environment.mask(post.subject), body: environment.mask(post.body) }),
  });
  const template = config.file.notify.command ?? "";
  return {
    webhook: webhook ? masking(webhookLink(paths, webhook, format)) : null,
    command: command ? masking(commandLink(paths, { command, template, environment })) : null,
    heartbeat: heartbeat_url ?? null,
    zulip: zulip && masking(zulipLink(paths, zulip, config)),
    gh: gh && masking(githubLink(paths, gh, config, env)),
  };
}
