import { setTimeout as delay } from "node:timers/promises";
import { Chamber } from "../../app/chamber.ts";
import { chamberPaths } from "../../chamber/paths.ts";
import { DEFAULT_WEB_PORT } from "../../chamber/settings/schema.ts";
import { CryoError } from "../../core/errors.ts";
import { NewVersion } from "../../system/new-version.ts";
import type { Manager } from "../../system/service/manager.ts";
import { ALL, lastServer, outputPathOf, type ServerRecord, type Site } from "../../web/server/site.ts";
import { HandOver } from "../lifecycle/hand-over.ts";
import { awaitFolder } from "../lifecycle/service.ts";
import { fail, warn } from "../output.ts";
import { type Flags, serverArgs } from "./flags.ts";
import { LIFECYCLE } from "./lifecycle.ts";

/** Several chambers with the default port each get one of their own. */
const SPARE_PORTS = 50;
/** The page for all keeps below the chambers' ports. */
const FOR_ALL = { host: "127.0.0.1", port: 3940, spare: 4 };
const UPGRADE_CHECK_MS = 2000;

export async function serveHere(site: Site, flags: Flags, isService: boolean): Promise<ServerRecord> {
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
export async function serveUnder(manager: Manager, dir: string | null, flags: Flags): Promise<void> {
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
