import type { Attention, Status } from "../../protocol/status.ts";
import { prose } from "../format.ts";
import { markdown } from "../markdown.ts";
import { wrap } from "../text.ts";
import { bold, dim, yellow } from "../theme.ts";
import type { Ui } from "../ui.ts";
import { control, type Pane } from "../view.ts";
import { page } from "../widgets/page.tsx";
import { choicesControl } from "./choices.tsx";
import { sessionPage } from "./session/page.tsx";
import { requestControls, requestLines } from "./tool-request.ts";

const WAYS: Partial<Record<Attention["kind"], string>> = {
  question: "Press c to answer it.",
  proposal: "Decide on it under Proposals.",
};

/** All that waits on the user, in full. The header has room only for the start of it. */
export function attentionPage(ui: Ui): Pane {
  return page(
    (status, width) => [
      bold(status.attention.length > 0 ? "Waiting on you" : "Nothing waits on you."),
      ...status.attention.flatMap((item) => [
        "",
        ...attentionLines(item, status, width - 2).map((line, index) => (index === 0 ? yellow("! ") : "  ") + line),
        ...wrap(WAYS[item.kind] ?? "", width - 2).flatMap((line) => (line ? `  ${dim(line)}` : [])),
      ]),
    ],
    (status) => [
      ...requestControls(ui, status),
      ...choicesControl(ui, "c", status),
      ...[...new Set(status.attention.flatMap(({ session }) => session ?? []))]
        .slice(0, 9)
        .map((session, index) =>
          control(`${index + 1}`, `session ${session}`, () => ui.open(sessionPage(ui, session))),
        ),
    ],
  );
}

/** Without the command to type, where a view has a key for it. */
export function attentionLines({ kind, text, session }: Attention, status: Status, width: number): string[] {
  if (kind === "permission") return requestLines(text, width);
  const hasKey = kind === "question" || kind === "proposal" || session !== undefined;
  const gist = hasKey ? text.replace(/\n[^\n]*$/, "") : text;
  if (kind === "question") return markdown(gist, width);
  return wrap(prose(kind === "proposal" ? gist.replace(/: `[^`]*`\.$/, ".") : gist, status), width);
}
