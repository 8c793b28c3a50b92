import { stakeClaims } from "../app/shared.ts";
import { keepLastGood, readSharedConfig, type SharedConfig } from "../chamber/shared/config.ts";
import type { Context } from "./context.ts";
import type { Part } from "./part.ts";
/** Follows the shared `config.toml`, which takes effect with no `cryo reload`. */
export function followSharedSettings({ chamber, log }: Context): Part {
  let known: SharedConfig | undefined;
  return {
    sync(): void {
      // A reservation lapses unless it is renewed.
      stakeClaims(chamber, chamber.state, Date.now());
      const config = readSharedConfig();
      if (config === known) return;
      const isChange = known !== undefined;
      known = config;
      for (const problem of config.problems) log(problem);
      if (isChange) chamber.ledgers.match(chamber.config);
      keepLastGood(config);
    },
  };
}
