import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { test } from "vitest";
import { until } from "./until.ts";

const TMUX = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "tmux"))
  .find(existsSync);

const LEAPING_CLOCK = join(import.meta.dirname, "leaping-clock.cjs");

if (!TMUX && process.env.CI === "true") throw new Error("tmux is missing, and CI skips nothing. .ci/run installs it.");
if (!TMUX) process.stderr.write("SKIPPED: the tests of `cryo ui` in a terminal need tmux, which is not on the PATH.\n");

/** A test that needs a pseudo-terminal. */
export const terminalTest = test.runIf(TMUX);

/**
 * Runs a shell command in a pseudo-terminal, on a tmux server of its own that ends with the chamber.
 * When the command ends, the screen says "exit CODE", and "modes kept" if the terminal's modes are as it found them.
 */
export async function openTerminal(chamber, command, { width = 100, height = 30 } = {}) {
  const tmux = async (...args) => {
    const env = {
      ...chamber.env,
      SHELL: "/bin/sh",
      NODE_OPTIONS: `${chamber.env.NODE_OPTIONS ?? ""} --require "${LEAPING_CLOCK}"`,
    };
    const own = ["-u", "-f", "/dev/null", "-S", join(chamber.root, "tmux")];
    return (await execa(TMUX, [...own, ...args], { cwd: chamber.dir, env, extendEnv: false })).stdout;
  };
  const script = `echo before; modes=$(/bin/stty -g); ${command}; code=$?
    [ "$modes" = "$(/bin/stty -g)" ] && echo modes kept; echo exit $code; sleep 600`;
  await tmux("new-session", "-d", "-x", `${width}`, "-y", `${height}`, script, ";", "set", "status", "off");

  const screen = () => tmux("capture-pane", "-p");
  const shows = async (what, holds) => {
    try {
      return await until(what, async () => {
        const text = await screen();
        return holds(text) && text;
      });
    } catch (error) {
      throw new Error(`${error.message}. The screen:\n${await screen()}`);
    }
  };
  return {
    tmux,
    screen,
    press: (...keys) => tmux("send-keys", ...keys),
    type: (text) => tmux("send-keys", "-l", text),
    paste: (text) => tmux("set-buffer", text, ";", "paste-buffer", "-p"),
    resize: (columns, rows) => tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`),
    /** Waits until the screen has every one of these texts or patterns at once, and returns it. */
    sees: (...wanted) =>
      shows(wanted.join(" and "), (text) => wanted.every((one) => (one.test ? one.test(text) : text.includes(one)))),
    loses: (unwanted) => shows(`"${unwanted}" to go`, (text) => !text.includes(unwanted)),
  };
}
