import { sessionAround } from "../../app/call.ts";
import { CryoError } from "../../core/errors.ts";
import { isRunByCryo } from "../../system/installation.ts";
import { availableManager } from "../../system/service/managers.ts";
import {
  ALL,
  commandOf,
  forgetToken,
  isLoopback,
  linkTo,
  readToken,
  type ServerRecord,
  type Site,
} from "../../web/server/site.ts";
import type { Invocation } from "../invocation.ts";
import { takeManager } from "../lifecycle/service.ts";
import { warn } from "../output.ts";
import { ensureServer, stopServer } from "../web/ensure.ts";
import { type Flags, flagsOf } from "../web/flags.ts";
import { serveHere, serveUnder } from "../web/serve.ts";
import { managerOfSite, serviceFileOf } from "../web/service.ts";

export async function web(invocation: Invocation): Promise<void> {
  const flags = flagsOf(invocation);
  if (invocation.flag("all") && invocation.text("chamber") !== undefined)
    throw new CryoError("bad_request", "--all means every chamber, and -C names one. Leave one of them out.");
  const manager = takeManager();
  if (manager && invocation.flag("foreground"))
    return serveUnder(manager, invocation.flag("all") ? null : invocation.folder, flags);

  const site = invocation.flag("all") ? ALL : invocation.paths;
  if (site === ALL ? isRunByCryo() : sessionAround(site) !== null)
    throw new CryoError("not_allowed", "The page can approve proposals, so `cryo web` is refused inside a session.");
  if (invocation.flag("stop")) await stop(invocation, site);
  else if (invocation.flag("foreground")) await stay(invocation, site, flags);
  else await ensure(invocation, site, flags);
}

async function stop(invocation: Invocation, site: Site): Promise<void> {
  if (invocation.flag("newToken")) forgetToken(site);
  const service = serviceFileOf(site);
  const pid = await stopServer(site);
  const ended = pid ? `Web server stopped (pid ${pid}).` : "No web server is running.";
  invocation.show({ stopped: pid }, () =>
    service ? `${ended} Its service is removed, so a reboot won't bring it back.` : ended,
  );
}

async function stay(invocation: Invocation, site: Site, flags: Flags): Promise<void> {
  if (invocation.flag("newToken")) forgetToken(site);
  if (readToken(site) === null) await stopServer(site);
  await announce(invocation, site, await serveHere(site, flags, false), "Ctrl-C");
}

/** A server that is a service stays one, until it is stopped. */
async function ensure(invocation: Invocation, site: Site, flags: Flags): Promise<void> {
  const manager = invocation.flag("service") ? await availableManager() : managerOfSite(site);
  if (invocation.flag("service") && !manager) {
    const fix = `Leave out --service, or have your own init run \`${commandOf(site)} --foreground\`.`;
    throw new CryoError("failed", `Neither systemd nor launchd answers in this shell. ${fix}`);
  }
  const record = await ensureServer(site, flags, manager, invocation.flag("newToken"));
  if (manager && invocation.flag("service"))
    for (const obstacle of await manager.obstacles(site === ALL ? "/" : site.dir, true)) warn(obstacle);
  await announce(invocation, site, record, `\`${commandOf(site)} --stop\``);
}

async function announce(invocation: Invocation, site: Site, record: ServerRecord, stopsIt: string): Promise<void> {
  const { host, port, pid } = record;
  const token = readToken(site) ?? "";
  const url = linkTo({ host, port }, token);
  if (!isLoopback(host)) warn(`Other machines can reach ${host}, and HTTP is not encrypted. An SSH tunnel is safer.`);
  const [manager, service] = [managerOfSite(site), serviceFileOf(site)];
  const lines = [
    url,
    `Whoever has this link can steer ${site === ALL ? "every chamber" : "the agent"}. ${stopsIt} ends the server (pid ${pid}).`,
    ...(manager ? [`It is a ${manager.name} service, which comes back ${await manager.returns()}: ${service}`] : []),
  ];
  invocation.show({ url, host, port, pid, token, ...(service && { service }) }, () => lines.join("\n"));
}
