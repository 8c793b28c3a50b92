import { join } from "node:path";
import { execaSync } from "execa";
import { stringify } from "smol-toml";
import { makeChamber } from "./chamber.ts";
import { until } from "./until.ts";

/** For a `run` loop: keeps what it was told, as `makeChamber` does for an agent. */
export const KEEP_PROMPT = 'cp "$CRYO_PROMPT_FILE" "$CRYO_DIR/prompt.$CRYO_SESSION"';

/** A shell command that waits until the test makes a file beside the chamber. */
export function waitFor(name) {
  return `until [ -e "$TEST_ROOT/${name}" ]; do sleep 0.05; done`;
}

/** A chamber with no plan, so that only its loops run. `loops` has the keys of each loop's file. */
export function loopChamber(loops, { settings = "", agent = "true", ...options } = {}) {
  const chamber = makeChamber({ ...options, bare: true });
  chamber.write("cryo.toml", `agent = "./agent.sh"\nfallback_alert = "outbox"\n${settings}`);
  chamber.setAgent(agent);
  for (const [name, keys] of Object.entries(loops)) chamber.write(`loops/${name}.toml`, stringify(keys));
  return chamber;
}

/** Waits until the loop, as `loop.list` has it, passes `test`. */
export function untilLoop(chamber, name, test) {
  return until(`loop ${name}: ${test}`, async () => {
    const loop = (await chamber.request("loop.list")).data.find((candidate) => candidate.name === name);
    return test(loop) && loop;
  });
}

export function untilRuns(chamber, name, count) {
  return untilLoop(chamber, name, (loop) => loop.run_count >= count);
}

/** The paths that a session's prompt lists as changed. */
export function changesIn(chamber, session) {
  const [, list = ""] = /Changed files:\n((?:- .*\n)+)/.exec(chamber.prompt(session)) ?? [];
  return list.match(/(?<=^- ).*/gm) ?? [];
}

/** Runs a script in the chamber's environment, and returns what it printed. */
export function sh(chamber, script, cwd = chamber.dir) {
  return execaSync("/bin/sh", ["-ec", script], { cwd, env: chamber.env, extendEnv: false }).stdout;
}

/** Makes the chamber a repository with one commit and a remote. Returns the folder of someone else's clone. */
export function makeRepository(chamber) {
  chamber.write(
    join(chamber.home, ".gitconfig"),
    "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
  );
  sh(
    chamber,
    `git init -q --bare ../origin.git; git init -q; echo one > README; printf 'node_modules/\\n' > .gitignore
    git add README .gitignore; git commit -qm first; git remote add origin "$TEST_ROOT/origin.git"; git push -q origin main
    git clone -q ../origin.git ../other`,
  );
  return join(chamber.root, "other");
}

/** Commits a new file in `folder`. */
export function commitFile(chamber, folder, file, then = "true") {
  sh(
    chamber,
    `mkdir -p "$(dirname ${file})"; echo more >> ${file}; git add ${file}; git commit -qm ${file}; ${then}`,
    folder,
  );
}
