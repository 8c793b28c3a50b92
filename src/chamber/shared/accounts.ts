import { join } from "node:path";
import * as v from "valibot";
import type { Settings } from "../../core/settings.ts";
import type { Shared } from "../../core/shared.ts";
import type { Providers } from "../../core/state/state.ts";
import { CAUSES } from "../../core/vocabulary.ts";
import { listDirectory, readOwnFile } from "../../system/files.ts";
import { replaceFile } from "../../system/safe-write.ts";
import { chamberId } from "../home.ts";
import type { Paths } from "../paths.ts";
import { parseJson } from "../schema.ts";
import { cachedByStamp, ensureSharedFolder, sharedFolder } from "./folder.ts";

const FOLDER = "accounts";

type Findings = Pick<Shared, "rests" | "windows">;

const FindingsSchema = v.object({
  rests: v.array(
    v.object({
      account: v.string(),
      program: v.nullable(v.string()),
      cause: v.picklist(CAUSES),
      untilAt: v.number(),
      staleResets: v.number(),
    }),
  ),
  windows: v.array(
    v.object({ account: v.string(), program: v.string(), name: v.string(), used: v.number(), resetAt: v.number() }),
  ),
});

export function hasAccounts({ providers }: Settings): boolean {
  return providers.some(({ account }) => account !== undefined);
}

/** Each chamber writes only its own file, so none needs a lock. */
export function publishAccounts(paths: Paths, { providers }: Settings, { rests, windows }: Providers): void {
  const byAccount = <Entry extends { provider: string }>(entries: Entry[]): object[] =>
    entries.flatMap(({ provider, ...entry }) => {
      const account = providers.find(({ name }) => name === provider)?.account;
      return account === undefined ? [] : { account, ...entry };
    });
  const text = `${JSON.stringify({ rests: byAccount(rests.filter(({ cause }) => cause !== "sandbox")), windows: byAccount(windows) })}\n`;
  const name = `${chamberId(paths)}.json`;
  if (readOwnFile(sharedFolder(FOLDER, name)) !== text)
    replaceFile(join(ensureSharedFolder(FOLDER), name), text, 0o600);
}

const readFindings = cachedByStamp((path): Findings => {
  try {
    return parseJson(FindingsSchema, readOwnFile(path) ?? "");
  } catch {
    return { rests: [], windows: [] };
  }
});

/** What the other chambers have found. */
export function readAccounts(paths: Paths): Findings {
  const names = listDirectory(sharedFolder(FOLDER)).filter(
    (name) => /^\w.*\.json$/.test(name) && name !== `${chamberId(paths)}.json`,
  );
  const all = names.map((name) => readFindings(sharedFolder(FOLDER, name)));
  return { rests: all.flatMap(({ rests }) => rests), windows: all.flatMap(({ windows }) => windows) };
}
