import type { Chamber } from "../app/chamber.ts";
import { tellLeftBehind } from "../app/left-behind.ts";
import { checkLoops } from "../app/settings/check-loops.ts";
import { readFolderConfig } from "../app/settings/load.ts";
import { resolveEnvironment } from "../chamber/settings/environment.ts";
import { keepSources } from "../chamber/settings/write-kept.ts";

/** Takes the folder's own settings into use, for a chamber in which no person has loaded any yet. */
export function loadFirstSettings(chamber: Chamber): void {
  const config = readFolderConfig(chamber, null);
  const env = resolveEnvironment(config, process.env).forProvider("");
  checkLoops({ paths: chamber.paths, env }, config.settings.loops);
  keepSources(chamber.paths, config.sources);
  chamber.config = config;
  tellLeftBehind(chamber);
}
