import { prose } from "../format.ts";
import { hang } from "../text.ts";
import { bold, yellow } from "../theme.ts";
import type { Pane } from "../view.ts";
import { page } from "../widgets/page.tsx";

/** All that waits on the user, in full. The header has room only for the start of it. */
export function attentionPage(): Pane {
  return page((status, width) => [
    bold(status.attention.length > 0 ? "Waiting on you" : "Nothing waits on you."),
    ...status.attention.flatMap(({ text }) => ["", ...hang(yellow("! "), prose(text, status), width)]),
  ]);
}
