import { currentSession } from "../core/state/state.ts";
import { releaseMemory } from "../system/footprint.ts";
import type { Context } from "./context.ts";
import type { Part } from "./part.ts";

const WORTH_RELEASING_BYTES = 1024 * 1024;
const AFTER_MS = 15_000;

/** A daemon may sleep for weeks, so it first gives back the memory that its last work took. */
export function shrinkWhenAsleep({ chamber }: Context): Part {
  let shrunkBytes = 0;
  let timer: NodeJS.Timeout | undefined;
  const shrink = async (): Promise<void> => {
    if (!currentSession(chamber.state)) {
      // Node can be built without its inspector.
      await releaseMemory().catch(() => undefined);
      shrunkBytes = process.memoryUsage().heapTotal;
    }
    timer = undefined;
  };
  return {
    sync(): void {
      if (timer || currentSession(chamber.state)) return;
      if (process.memoryUsage().heapTotal > shrunkBytes + WORTH_RELEASING_BYTES) timer = setTimeout(shrink, AFTER_MS);
    },
    close: () => clearTimeout(timer),
  };
}
