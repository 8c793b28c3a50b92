import { sessionAround } from "../../app/call.ts";
import { lastShown, rememberShown } from "../../chamber/proposals.ts";
import { CryoError } from "../../core/errors.ts";
import { escapeLine, printable } from "../../core/text.ts";
import { markOf } from "../../core/trust.ts";
import { isUndecided } from "../../core/vocabulary.ts";
import type { GrantInfo, ToolRequestInfo } from "../../protocol/tools.ts";
import { isRunByCryo } from "../../system/installation.ts";
import { confirm, textOf } from "../input.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled } from "../output.ts";
import { renderChoices, renderPreview, renderProposal } from "../views/proposal.ts";

export async function plan({ args, call }: Invocation): Promise<void> {
  print((await call("plan", { goal: await textOf(args), automated: isRunByCryo() })).message);
}

export async function proposals(invocation: Invocation): Promise<void> {
  const { data } = await invocation.call("proposal.list");
  if (invocation.flag("json")) printJson(data);
  else if (data.length === 0) print('No proposals. Ask for one with: cryo plan "GOAL"');
  else printStyled(data.map(renderProposal).join("\n\n"));
}

export async function reject({ args: [proposal = "", ...words], call }: Invocation): Promise<void> {
  print((await call("proposal.reject", { proposal, reason: await textOf(words) })).message);
}

export async function revise({ args: [proposal = "", ...words], call }: Invocation): Promise<void> {
  print((await call("proposal.revise", { proposal, feedback: await textOf(words) })).message);
}

export async function retry({ args: [proposal = ""], call }: Invocation): Promise<void> {
  print((await call("proposal.retry", { proposal })).message);
}

export async function dismiss({ args: [proposal = ""], call }: Invocation): Promise<void> {
  print((await call("proposal.dismiss", { proposal })).message);
}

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

export async function allow(invocation: Invocation): Promise<void> {
  const { call, args } = invocation;
  const [request] = args;
  const [once, revoked, granted] = [invocation.flag("once"), invocation.text("revoke"), invocation.flag("granted")];
  if ([request !== undefined || once, revoked !== undefined, granted].filter(Boolean).length > 1)
    throw new CryoError("bad_request", "Give one of ID, --revoke ID and --granted. --once goes with ID.");
  if (revoked !== undefined) return report(invocation, await call("tool.revoke", { request: revoked }));
  if (request !== undefined) return report(invocation, await call("tool.allow", { request, once }));
  if (once) throw new CryoError("bad_request", "--once needs a request, as in `cryo allow a1 --once`.");

  const { data: grants } = await call("tool.grants");
  if (granted) return invocation.show(grants, () => grantLines(grants) || "Nothing is granted.");
  const { data: requests } = await call("tool.list");
  invocation.show(requests, () => [requestLines(requests), grantLines(grants)].filter(Boolean).join("\n\n"));
}

export async function deny(invocation: Invocation): Promise<void> {
  const [request = "", ...words] = invocation.args;
  report(invocation, await invocation.call("tool.deny", { request, reason: await textOf(words) }));
}

function report(invocation: Invocation, { message }: { message: string }): void {
  invocation.show({ ok: true, message }, () => message);
}

function requestLines(requests: ToolRequestInfo[]): string {
  if (requests.length === 0) return "No request is open.";
  const lines = requests.map(({ id, tool, command, rule, untrusted = false }) => {
    const [call, margin] = [printable(escapeLine(`${tool} ${command}`)), " ".repeat(id.length)];
    return `${id}  ${markOf({ untrusted })}Call: ${call}\n${margin}  Rule: ${escapeLine(rule)}`;
  });
  return `${lines.join("\n")}\n\nDecide with \`cryo allow ID\`, \`cryo allow ID --once\` or \`cryo deny ID\`.`;
}

function grantLines(grants: GrantInfo[]): string {
  const lines = grants.map(
    ({ id, rule, once_for }) => `${id}  ${escapeLine(rule)}${once_for ? `, for one session of ${once_for}` : ""}`,
  );
  return lines.length > 0 ? ["Granted, until `cryo allow --revoke ID`:", ...lines].join("\n") : "";
}
