import { execa } from "execa";
import { ownName } from "../chamber/settings/config.ts";
import { clip, oneLine } from "../core/text.ts";
import { nodePath, programPath } from "../system/installation.ts";
import type { Context } from "./context.ts";
import type { Part } from "./part.ts";

/** The notifier runs in a process of its own, so nothing that it does or fails to do can reach the daemon. */
export function notifyDesktop({ chamber }: Context): Part {
  return {
    perform(effect): void {
      if (effect.type !== "desktop") return;
      const title = oneLine(`cryo (${ownName(chamber.paths, chamber.config)}): ${effect.title}`);
      const notifier = execa(nodePath(), [programPath("notify"), title, clip(oneLine(effect.text), 400)], {
        cwd: "/",
        stdio: "ignore",
        detached: true,
        cleanup: false,
        reject: false,
      });
      notifier.unref?.();
    },
  };
}
