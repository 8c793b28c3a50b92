import { sessionAround } from "../../app/call.ts";
import { lastShown, rememberShown } from "../../chamber/proposals.ts";
import { CryoError } from "../../core/errors.ts";
import { isUndecided } from "../../core/vocabulary.ts";
import { confirm } from "../input.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled } from "../output.ts";
import { renderChoices, renderPreview } from "../views/proposal.ts";

export async function preview(invocation: Invocation): Promise<void> {
  const { paths, call, args } = invocation;
  const { data: shown } = await call("proposal.preview", { proposal: args[0] ?? "" });
  if (invocation.flag("json")) printJson(shown);
  else printStyled(`${renderPreview(shown)}\n\n${renderChoices(shown)}`);
  // What an agent previews, no person has seen.
  if (sessionAround(paths) === null) rememberShown(paths, shown.id, { sha256: shown.sha256, by: "preview" });
}

export async function approve(invocation: Invocation): Promise<void> {
  const { paths, call, args } = invocation;
  if (sessionAround(paths) !== null) {
    throw new CryoError(
      "not_allowed",
      "Approval is a person's decision, so it is refused inside a session. A message will tell you the result.",
    );
  }
  const { data: current } = await call("proposal.preview", { proposal: args[0] ?? "" });
  const { id } = current;
  const isSure = invocation.flag("yes");
  let shown = lastShown(paths, id);
  // Being shown the text by an `approve` that was declined is no consent to a later one.
  if (isUndecided(current) && (shown === null || (shown.by === "approve" && !isSure))) {
    printStyled(`${renderPreview(current)}\n`);
    shown = { sha256: current.sha256, by: "approve" };
    rememberShown(paths, id, shown);
    if (!isSure && !(await confirm(`Approve ${id}?`, "--yes"))) {
      throw new CryoError(
        "failed",
        `Proposal ${id} was not approved. It waits for \`approve\`, \`revise\` or \`reject\`.`,
      );
    }
  }
  print((await call("proposal.approve", { proposal: id, sha256: (shown ?? current).sha256 })).message);
}
