import { setTimeout as delay } from "node:timers/promises";
import { sessionAround } from "../../app/call.ts";
import { Chamber } from "../../app/chamber.ts";
import { presentPaths } from "../../app/chambers.ts";
import { chamberPaths } from "../../chamber/paths.ts";
import { DEFAULT_WEB_PORT } from "../../chamber/settings/schema.ts";
import { CryoError } from "../../core/errors.ts";
import { printable } from "../../core/text.ts";
import { isRunByCryo, programPath } from "../../system/installation.ts";
import { NewVersion } from "../../system/new-version.ts";
import type { Manager } from "../../system/service/manager.ts";
import { availableManager } from "../../system/service/managers.ts";
import type { Lifecycle } from "../../web/server/routes.ts";
import {
  ALL,
  commandOf,
  forgetToken,
  isLoopback,
  lastServer,
  linkTo,
  outputPathOf,
  readToken,
  runningServer,
  type ServerRecord,
  type Site,
  serverProcess,
} from "../../web/server/site.ts";
import { jobChoices, makeJob } from "../all/new-job.ts";
import { startAsKept } from "../all/start.ts";
import type { Invocation } from "../invocation.ts";
import { detach } from "../lifecycle/detach.ts";
import { endProcess } from "../lifecycle/halt.ts";
import { HandOver } from "../lifecycle/hand-over.ts";
import { awaitFolder, takeManager } from "../lifecycle/service.ts";
import { managerOfSite, removeWebService, serviceFileOf, startWebService } from "../lifecycle/web-service.ts";
import { fail, warn } from "../output.ts";
import { stopOne } from "./stop.ts";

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

export interface Flags {
  host: string | undefined;
  port: number | undefined;
  allowedHosts: string[] | undefined;
}

function flagsOf(invocation: Invocation): Flags {
  const [host, port, allowedHosts] = [invocation.text("host"), invocation.count("port"), invocation.list("allowHost")];
  if (port !== undefined && port > 65_535) throw new CryoError("bad_request", `--port is 0 to 65535, not ${port}.`);
  // Node would take an empty host for every interface.
  if (host?.trim() === "") throw new CryoError("bad_request", "--host needs an address, such as 127.0.0.1.");
  const wrong = allowedHosts?.find((name) => !/^\w[\w.-]*$/.test(name));
  if (wrong !== undefined)
    throw new CryoError("bad_request", `--allow-host takes a name alone, such as cryo.example.org, not "${wrong}".`);
  if (invocation.flag("service") && invocation.flag("foreground"))
    throw new CryoError("bad_request", "A service doesn't run in this terminal. Leave out --service or --foreground.");
  return { host: host?.replace(/^\[(.+)\]$/, "$1"), port, allowedHosts };
}

/** What makes `cryo` be that server. */
function serverArgs(site: Site, { host, port, allowedHosts = [] }: Flags): string[] {
  return [
    ...(site === ALL ? ["web", "--all"] : ["-C", site.dir, "web"]),
    "--foreground",
    ...(host === undefined ? [] : [`--host=${host}`]),
    ...(port === undefined ? [] : [`--port=${port}`]),
    ...allowedHosts.map((name) => `--allow-host=${name}`),
  ];
}

/** A server that runs already is kept, unless something else is asked for. */
async function ensureServer(
  site: Site,
  flags: Flags,
  manager: Manager | null,
  wantsNewToken: boolean,
): Promise<ServerRecord> {
  const [running, installed] = [await runningServer(site), managerOfSite(site)];
  const before = running ?? (installed && lastServer(site));
  const host = flags.host ?? before?.host;
  const port = flags.port || (before?.port ?? flags.port);
  const allowedHosts = flags.allowedHosts ?? before?.allowed_hosts ?? [];
  if (wantsNewToken) forgetToken(site);
  const isSame =
    running && host === running.host && port === running.port && `${allowedHosts}` === `${running.allowed_hosts}`;
  if (isSame && manager === installed && readToken(site) !== null) return running;

  if (manager && !(await manager.isAvailable()))
    throw new CryoError(
      "failed",
      `The server is a ${manager.name} service, and ${manager.name} can't be reached from this shell. \`${commandOf(site)} --stop\` removes it.`,
    );
  if (running || installed) await stopServer(site);
  const args = serverArgs(site, { host, port, allowedHosts });
  await (manager ? startWebService(site, manager, args) : detachServer(site, args));
  const started = await runningServer(site);
  if (started) return started;
  throw new CryoError(
    "failed",
    `The web server ended at once. \`${commandOf(site)} --foreground\` shows what it does.`,
  );
}

/** Removes its service too. Returns the pid that it had. */
async function stopServer(site: Site): Promise<number | null> {
  const before = await serverProcess(site);
  await removeWebService(site);
  // The manager may have started another in between.
  const server = (await serverProcess(site)) ?? before;
  if (server) await endProcess(server);
  return server?.pid ?? null;
}

function detachServer(site: Site, args: string[]): Promise<number> {
  return detach(site === ALL ? "/" : site.dir, {
    name: "web server",
    command: [process.execPath, programPath("cryo"), ...args],
    inForeground: `${commandOf(site)} --foreground`,
    outputPath: outputPathOf(site),
    servingPid: async () => (await runningServer(site))?.pid ?? null,
  });
}

/** Several chambers with the default port each get one of their own. */
const SPARE_PORTS = 50;
/** The page for all keeps below the chambers' ports. */
const FOR_ALL = { host: "127.0.0.1", port: 3940, spare: 4 };
const UPGRADE_CHECK_MS = 2000;

async function serveHere(site: Site, flags: Flags, isService: boolean): Promise<ServerRecord> {
  const { host, port, allowedHosts = [] } = flags;
  const usual = usualAddress(site);
  const last = lastServer(site);
  // A service that may take any port keeps its first, since bookmarks and home screens have it.
  const keepsPort = port === undefined ? last?.web_port === usual.port : port === 0 && isService;
  const { serve } = await import("../../web/server/serve.ts");
  const { record, close } = await serve(site, {
    host: host ?? usual.host,
    port: port ?? usual.port,
    sparePorts: port === undefined ? usual.spare : 0,
    webPort: usual.port,
    lastPort: keepsPort && last ? last.port : null,
    allowedHosts,
    lifecycle: LIFECYCLE,
  });
  const args = serverArgs(site, { host: record.host, port: record.port, allowedHosts });
  void makeWayForUpgrade(site, args, close, isService);
  return record;
}

/** Prints no link, since a service's output goes to a log. It is tried again unless only a person can mend its failure. */
async function serveUnder(manager: Manager, dir: string | null, flags: Flags): Promise<void> {
  try {
    if (dir !== null) await awaitFolder(dir);
    await serveHere(dir === null ? ALL : chamberPaths(dir), flags, true);
  } catch (error) {
    fail(error);
    // At boot, the address to listen on may come up later than the service.
    process.exit(error instanceof CryoError && error.code !== "failed" ? manager.giveUpCode : 1);
  }
}

function usualAddress(site: Site): typeof FOR_ALL {
  if (site === ALL) return FOR_ALL;
  const { web_host: host, web_port: port } = new Chamber(site).requireSettings().file;
  return { host, port, spare: port === DEFAULT_WEB_PORT ? SPARE_PORTS : 0 };
}

/** An old server would go on showing the old page, and could not read what a newer daemon stores. */
async function makeWayForUpgrade(site: Site, args: string[], close: () => void, isService: boolean): Promise<void> {
  const version = new NewVersion(site === ALL ? null : site.dir, warn);
  while (!version.isReady) await delay(UPGRADE_CHECK_MS).then(() => version.check());
  const handOver = new HandOver(isService);
  close();
  process.exit(await handOver.to(args, outputPathOf(site)));
}

/** What the page's Start and Stop do. Starting loads no settings: the page shows no changes, and the agent may have made some. */
const LIFECYCLE: Lifecycle = {
  async start(chamber) {
    const outcome = await startAsKept(presentPaths(chamber));
    return `${printable(chamber.name)}: ${outcome}.`;
  },

  async stop(chamber) {
    const wasRunning = await stopOne(chamber);
    return `${printable(chamber.name)} ${wasRunning ? "is stopped, and its schedule is kept" : "was not running"}.`;
  },

  choices: jobChoices,
  make: makeJob,
};
