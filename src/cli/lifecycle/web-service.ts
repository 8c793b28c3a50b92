import { CryoError, messageOf } from "../../core/errors.ts";
import { programPath } from "../../system/installation.ts";
import type { Manager } from "../../system/service/manager.ts";
import { installService, managerOf } from "../../system/service/managers.ts";
import { commandOf, runningServer, type Site, siteId } from "../../web/server/site.ts";
import { awaitService, serviceRunning } from "./service.ts";

export function managerOfSite(site: Site): Manager | null {
  return managerOf(idOf(site));
}

export function serviceFileOf(site: Site): string | null {
  return managerOfSite(site)?.fileOf(idOf(site)) ?? null;
}

/** Resolves once the server listens. One that doesn't leaves no service behind. */
export async function startWebService(site: Site, manager: Manager, args: string[]): Promise<void> {
  const [id, command] = [idOf(site), commandOf(site)];
  try {
    await installService(manager, {
      id,
      ...serviceRunning(manager, [process.execPath, programPath("cryo"), ...args], `Run ${command} --service again`),
      about: { title: `cryo web server ${siteId(site)}`, madeBy: `${command} --service`, endedBy: `${command} --stop` },
    });
    await awaitService(manager, id, "server", async () => (await runningServer(site))?.pid ?? null);
  } catch (error) {
    await removeWebService(site);
    throw new CryoError(
      "failed",
      `The ${manager.name} service could not be started: ${messageOf(error)}. With the same flags, \`${command} --foreground\` shows what the server does.`,
    );
  }
}

export async function removeWebService(site: Site): Promise<void> {
  await managerOfSite(site)?.remove(idOf(site));
}

function idOf(site: Site): string {
  return `web-${siteId(site)}`;
}
