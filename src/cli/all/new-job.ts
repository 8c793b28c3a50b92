import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { withOwnedChamber } from "../../app/ownership.ts";
import { loadSettings } from "../../app/settings/load.ts";
import { folderDisk } from "../../app/store/folder.ts";
import { chamberId } from "../../chamber/home.ts";
import type { Paths } from "../../chamber/paths.ts";
import { chamberName } from "../../chamber/settings/values.ts";
import { readSharedConfig, sharedConfigPath } from "../../chamber/shared/config.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import type { Accepted } from "../../protocol/requests.ts";
import type { JobChoices, NewJob } from "../../protocol/settings.ts";
import { codeOf } from "../../system/files.ts";
import { examples, initFolder } from "../commands/init.ts";
import { startAsKept } from "./start.ts";

/** These work on a checkout, which the page may not name. */
const NEED_A_CHECKOUT = ["github-issues", "nightly-deps", "pr-babysitter"];

export function jobChoices(): JobChoices {
  const folder = readSharedConfig().chambersFolder;
  const how = `To make jobs from this page, say where they go: put the line \`chambers_folder = "~/jobs"\` at the top of ${sharedConfigPath()}.`;
  const offered = examples().filter(({ name }) => !NEED_A_CHECKOUT.includes(name));
  return { folder, problem: folder === null ? how : null, examples: offered };
}

/** A job that can't be made leaves nothing behind. One that is made but can't start stays, and is listed as stopped. */
export async function makeJob({ name: typed, plan, example, start }: NewJob): Promise<Accepted & { id: string }> {
  const { folder: parent, problem } = jobChoices();
  if (parent === null) throw new CryoError("not_allowed", problem ?? "");
  // Such a name has no slash and doesn't begin with a dot, so it can only name a child of the folder.
  const checked = v.safeParse(chamberName, typed);
  if (!checked.success) throw new CryoError("bad_request", `Name: expected ${checked.issues[0].message}.`);
  if (!plan?.trim() === !example) throw new CryoError("bad_request", "Plan: write one, or choose an example instead.");
  const name = checked.output;
  const folder = claimFolder(parent, name);
  let made: { paths: Paths; warnings: string[] };
  try {
    if (example && NEED_A_CHECKOUT.includes(example))
      throw new Error(`It needs a git repository, so make it in a terminal, with \`cryo init --example ${example}\`.`);
    const paths = await initFolder(folder, example ?? undefined, plan?.trim() ? `${plan.trim()}\n` : null);
    made = { paths, warnings: await loadFirst(paths) };
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw new CryoError("not_allowed", `${name} was not made. ${messageOf(error)}`);
  }
  const id = chamberId(made.paths);
  const said = (outcome: string): string => [`Made ${name}, in ${folder}.`, outcome, ...made.warnings].join(" ");
  if (!start) return { id, message: said("It waits for `cryo start`.") };
  return startAsKept(made.paths).then(
    (outcome) => ({ id, message: said(`It has ${outcome}.`) }),
    (error) => ({ id, message: said(`It could not start. ${messageOf(error)}`), held_by: "stopped" }),
  );
}

/** Fails on whatever has that name, a link included, so nothing of another's is written to or removed. */
function claimFolder(parent: string, name: string): string {
  const folder = join(parent, name);
  try {
    mkdirSync(parent, { recursive: true });
  } catch (error) {
    throw new CryoError("failed", `chambers_folder: ${parent} can't be used as a folder: ${messageOf(error)}`);
  }
  try {
    mkdirSync(folder);
  } catch (error) {
    if (codeOf(error) === "EEXIST") throw new CryoError("not_allowed", `Name: ${folder} exists. Choose another name.`);
    throw new CryoError("failed", `${folder} can't be made: ${messageOf(error)}`);
  }
  return folder;
}

/** No agent has seen these files. With its settings kept and a schedule saved, the chamber is listed. */
function loadFirst(paths: Paths): Promise<string[]> {
  return withOwnedChamber(paths, (host) => {
    const { warnings } = loadSettings(host, {});
    folderDisk(host).save(host.chamber.state);
    return warnings;
  });
}
