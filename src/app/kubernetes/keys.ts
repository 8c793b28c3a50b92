import { stringify } from "smol-toml";
import * as v from "valibot";
import type { Config } from "../../chamber/settings/config.ts";
import type { Environment } from "../../chamber/settings/environment.ts";
import { SettingsSchema } from "../../chamber/settings/schema.ts";
import { isSecret } from "../../chamber/settings/secrets.ts";
import { SETTINGS_FILE, settingsTable } from "../../chamber/settings/sources.ts";
import { chamberName } from "../../chamber/settings/values.ts";

const REFERENCE = /^\$\{[A-Za-z_]\w*\}$/;
/** Any other value may hold a key, as the address of a database does. */
const PLAIN_VARIABLE = /^(PATH|HOME|(\w+_)?MODEL)$/;

/** Gives a value with each `${VAR}` in it filled in. */
type Filled = (environment: Environment) => string | undefined;

/** `cryo.toml` with its keys taken out. */
export interface Keyless {
  text: string;
  /** The variables that stand in for values typed inline, each with the setting that it came from. */
  moved: { variable: string; setting: string; value: string; isKey: boolean; filled: Filled }[];
  /** The providers' env files, each with the name that it has in the pod. */
  envFiles: { source: string; name: string }[];
}

/** Written anew from the parsed table, so that a key in a comment or under a misspelt setting is left behind too. */
export function withoutKeys({ file, sources }: Config, chamber: string, keysFolder: string): Keyless {
  const typed = settingsTable(sources.files[SETTINGS_FILE] ?? "");
  const table = Object.fromEntries(Object.entries(typed).filter(([key]) => key in SettingsSchema.entries));
  // Every pod's folder has the same name.
  if (v.is(chamberName, chamber)) table.name ??= chamber;
  const [moved, envFiles]: [Keyless["moved"], Keyless["envFiles"]] = [[], []];
  const move = (setting: string, value: string, isKey: boolean, filled: Filled): string => {
    if (REFERENCE.test(value)) return value;
    const stem = setting.toUpperCase().replace(/\W/g, "_");
    const variable = moved.some((one) => one.variable === stem) ? `${stem}_${moved.length}` : stem;
    moved.push({ variable, setting, value, isKey, filled });
    return `\${${variable}}`;
  };

  if (file.providers.length > 0)
    table.providers = file.providers.map(({ env, env_file, ...provider }, index) => {
      const name = `provider-${index + 1}.env`;
      if (env_file !== undefined) envFiles.push({ source: env_file, name });
      const variables = Object.entries(env).map(([key, value]) => [
        key,
        PLAIN_VARIABLE.test(key)
          ? value
          : move(
              `providers.${provider.name}.${key}`,
              value,
              isSecret(key, value),
              ({ forProvider }) => forProvider(provider.name)[key],
            ),
      ]);
      return { ...provider, env: Object.fromEntries(variables), env_file: env_file && `${keysFolder}/${name}` };
    });
  const { format, ...addresses } = file.notify;
  const notify = Object.entries(addresses).flatMap(([key, value]) =>
    value === undefined
      ? []
      : [[key, move(`notify.${key}`, value, key !== "command", ({ notify }) => notify[key as keyof typeof addresses])]],
  );
  table.notify = notify.length > 0 ? { format, ...Object.fromEntries(notify) } : undefined;
  return { text: `${stringify(table).trimEnd()}\n`, moved, envFiles };
}
