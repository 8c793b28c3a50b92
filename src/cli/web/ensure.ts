import { CryoError } from "../../core/errors.ts";
import { programPath } from "../../system/installation.ts";
import type { Manager } from "../../system/service/manager.ts";
import {
  ALL,
  commandOf,
  forgetToken,
  lastServer,
  outputPathOf,
  readToken,
  runningServer,
  type ServerRecord,
  type Site,
  serverProcess,
} from "../../web/server/site.ts";
import { detach } from "../lifecycle/detach.ts";
import { endProcess } from "../lifecycle/halt.ts";
import { type Flags, serverArgs } from "./flags.ts";
import { managerOfSite, removeWebService, startWebService } from "./service.ts";

/** A server that runs already is kept, unless something else is asked for. */
export async function ensureServer(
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
export async function stopServer(site: Site): Promise<number | null> {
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
