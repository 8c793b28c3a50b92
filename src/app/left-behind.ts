import { join } from "node:path";
import { listHomes } from "../chamber/home.ts";
import { missingHooks } from "../chamber/hooks.ts";
import { newPostmark, postLetter } from "../chamber/mail/write.ts";
import type { Paths } from "../chamber/paths.ts";
import { readGrants } from "../chamber/settings/grants.ts";
import { escapeLine } from "../core/text.ts";
import { readOwnFile, statOf } from "../system/files.ts";
import type { Chamber } from "./chamber.ts";

/**
 * For the first load in a folder. Grants, hooks and checkpoints are kept outside it, so a chamber from another machine,
 * or a copy, comes without them. Posts what is missing, and returns it a line each.
 */
export function tellLeftBehind(chamber: Chamber): string[] {
  const { paths, zone } = chamber;
  const allowed = statOf(paths.timer) ? chamber.state.tools.requests.filter(({ status }) => status === "allowed") : [];
  const granted = readGrants(paths).map(({ rule }) => rule);
  const rules = allowed.flatMap(({ rule }) => (granted.includes(rule) ? [] : escapeLine(rule)));
  const hooks = missingHooks(paths);
  const lines = [
    rules.length > 0 &&
      `These grants did not come along with the folder: ${rules.join(", ")}. The agent must ask for them again.`,
    hooks.length > 0 &&
      `These hooks did not come along with the folder, so their senders get 404: ${hooks.join(", ")}. Add each again with \`cryo hook add\`.`,
    lacksCheckpoints(paths) &&
      "The checkpoints did not come along with the folder, so earlier sessions can't be undone.",
  ].filter((line) => line !== false);
  if (lines.length === 0) return lines;
  const letter = { from: "cryo", subject: "Left behind", body: lines.join("\n\n"), fields: {} };
  postLetter(paths, paths.outbox, letter, newPostmark(Date.now()), zone);
  return lines;
}

function lacksCheckpoints({ hidden }: Paths): boolean {
  const path = join(hidden, "checkpoints.id");
  const id = statOf(path)?.isFile() ? readOwnFile(path)?.trim() : null;
  return !!id && !listHomes().some((home) => statOf(join(home, "checkpoints", id)));
}
