import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { statOf } from "../files.ts";
import { replaceFile } from "../safe-write.ts";
import { launchd } from "./launchd.ts";
import type { Manager, Service } from "./manager.ts";
import { systemd } from "./systemd.ts";

export const MANAGERS: Manager[] = [systemd, launchd];

/** The first that answers. A container or a bare ssh session may have the program, and no manager behind it. */
export async function availableManager(): Promise<Manager | null> {
  for (const manager of MANAGERS) if (await manager.isAvailable()) return manager;
  return null;
}

/** The manager that has a file for this service. Asks no program. */
export function managerOf(id: string): Manager | null {
  return MANAGERS.find((manager) => statOf(manager.fileOf(id))) ?? null;
}

export async function installService(manager: Manager, service: Service): Promise<void> {
  const file = manager.fileOf(service.id);
  mkdirSync(dirname(file), { recursive: true });
  replaceFile(file, manager.render(service));
  await manager.start(service.id);
}
