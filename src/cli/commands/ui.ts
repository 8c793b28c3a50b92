import { createRequire } from "node:module";
import { isatty } from "node:tty";
import { caller } from "../../app/call.ts";
import { listChambers } from "../../app/chambers.ts";
import { followChamber } from "../../app/queries/live.ts";
import { chamberPaths, type Paths } from "../../chamber/paths.ts";
import { CryoError } from "../../core/errors.ts";
import type * as Entry from "../../tui/entry.ts";
import type { Source } from "../../tui/store.ts";
import type { Invocation } from "../invocation.ts";

const VIEWS = ["chat", "tasks", "timeline", "loops", "proposals", "spend", "log"];

export function ui({ paths, args: [view] }: Invocation): Promise<void> {
  return open(view, ({ runUi }) => runUi(sourceOf(paths), view));
}

export async function uiAll({ args: [view] }: Invocation): Promise<void> {
  return open(view, ({ runUiForAll }) =>
    runUiForAll({ list: listChambers, open: (dir) => sourceOf(chamberPaths(dir)) }, view),
  );
}

function sourceOf(paths: Paths): Source {
  return { call: caller(paths), follow: (listener) => followChamber(paths, listener) };
}

async function open(view: string | undefined, run: (entry: typeof Entry) => Promise<void>): Promise<void> {
  if (view !== undefined && !VIEWS.includes(view))
    throw new CryoError("bad_request", `There is no view "${view}". There are: ${VIEWS.join(", ")}.`);
  if (!isatty(0) || !isatty(1) || process.env.TERM === "dumb") {
    throw new CryoError(
      "failed",
      "`cryo ui` needs a terminal (over SSH, add -t). Without one, use `cryo status`, `cryo watch`, `cryo events` or `cryo web`.",
    );
  }
  // A bundle of its own, so that nothing else pays for it.
  await run(createRequire(import.meta.url)("./ui.js"));
  // A request to a frozen daemon must not keep the shell waiting.
  setTimeout(() => process.exit(), 500).unref();
}
