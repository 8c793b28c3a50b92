import { describeChanges } from "../chamber/settings/changes.ts";
import { type Config, parseConfig } from "../chamber/settings/config.ts";
import { keepSources } from "../chamber/settings/keep.ts";
import { readApprovals, readKept, storedOverrides } from "../chamber/settings/kept.ts";
import { readSources, SETTINGS_FILE, type Sources } from "../chamber/settings/sources.ts";
import { CryoError } from "../core/errors.ts";
import type { Overrides } from "../core/state.ts";
import { statOf } from "../system/files.ts";
import type { Chamber } from "./chamber.ts";
import type { Host } from "./host.ts";
import { preflight } from "./preflight.ts";

export interface Loaded {
  changes: string[];
  warnings: string[];
}

/** A person's word that the folder's settings are to be used. If anything is wrong, the old ones stay. Overrides that aren't given stay too. */
export function loadSettings(host: Host, overrides: Partial<Overrides> = {}): Loaded {
  const { chamber } = host;
  const earlier = readableKept(chamber);
  const config = readFolderConfig(chamber, earlier, overrides);
  const warnings = [...config.warnings, ...preflight(chamber.paths, config)];
  const changes = earlier ? describeChanges(earlier, config.sources) : [];
  keepSources(chamber.paths, config.sources);
  chamber.config = config;
  host.daemon?.adopt(config);
  if (statOf(chamber.paths.timer)) host.dispatch({ type: "settings.loaded", overrides: config.sources.overrides });
  return { changes, warnings };
}

/** What a load would take into use. Changes nothing. */
export function readFolderConfig(chamber: Chamber, earlier: Sources | null, flags: Partial<Overrides> = {}): Config {
  const sources = readSources(
    chamber.paths,
    { ...(earlier?.overrides ?? storedOverrides(chamber.paths)), ...flags },
    Date.now(),
  );
  // A relative `stop_at` must not move with every restart.
  if (earlier && earlier.files[SETTINGS_FILE] === sources.files[SETTINGS_FILE]) sources.loadedAt = earlier.loadedAt;
  return parseConfig(sources, readApprovals(chamber.paths));
}

/** A damaged copy is as good as none, since a load replaces it. One from a newer cryo is still refused. */
export function readableKept({ paths }: Chamber): Sources | null {
  try {
    return readKept(paths);
  } catch (error) {
    if (error instanceof CryoError && error.code === "bad_settings") return null;
    throw error;
  }
}
