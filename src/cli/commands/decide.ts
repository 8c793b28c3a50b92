import { sessionAround } from "../../app/call.ts";
import { lastShown, rememberShown } from "../../chamber/proposals.ts";
import { CryoError } from "../../core/errors.ts";
import { escapeLine, plural, printable } from "../../core/text.ts";
import { HOST_GRANT } from "../../core/tool-requests.ts";
import { markOf } from "../../core/trust.ts";
import { isUndecided, NETWORK } from "../../core/vocabulary.ts";
import type { GrantInfo, ToolRequestInfo } from "../../protocol/tools.ts";
import { isRunByCryo } from "../../system/installation.ts";
import { confirm, textOf } from "../input.ts";
import type { Invocation } from "../invocation.ts";
import { fail, print, printJson, printStyled, write } from "../output.ts";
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
  const [once, all, granted] = [invocation.flag("once"), invocation.flag("all"), invocation.flag("granted")];
  const revoked = invocation.text("revoke");
  if ([args.length > 0 || (once && !all), all, revoked !== undefined, granted].filter(Boolean).length > 1)
    throw new CryoError(
      "bad_request",
      "Give one of ID, --all, --revoke ID and --granted. --once goes with ID or --all.",
    );
  if (revoked !== undefined) return report(invocation, await call("tool.revoke", { request: revoked }));
  if (all) return allowAll(invocation, once);
  if (args.length > 0)
    return decideEach(invocation, distinct(args), (request) => call("tool.allow", { request, once }));
  if (once) throw new CryoError("bad_request", "--once needs a request, as in `cryo allow a1 --once`.");

  const { data: grants } = await call("tool.grants");
  if (granted) return invocation.show(grants, () => grantLines(grants) || "Nothing is granted.");
  const { data: requests } = await call("tool.list");
  const open = requests.length > 0 ? `${requestLines(requests)}\n\n${WAYS}` : NONE_OPEN;
  invocation.show(requests, () => [open, grantLines(grants)].filter(Boolean).join("\n\n"));
}

const NONE_OPEN = "No request is open.";
const WAYS = "Decide with `cryo allow ID`, `cryo allow ID --once` or `cryo deny ID`.";

/** Only what was listed is allowed, and not a request that came while the question stood. */
async function allowAll(invocation: Invocation, once: boolean): Promise<void> {
  const { data: requests } = await invocation.call("tool.list");
  if (requests.length === 0) return report(invocation, { message: NONE_OPEN });
  write(invocation.flag("json") ? 2 : 1, `${printable(requestLines(requests))}\n\n`);
  if (!invocation.flag("yes") && !(await confirm(`Allow ${plural(requests.length, "request")}?`, "--yes")))
    throw new CryoError("failed", "Nothing was allowed.");
  await decideEach(invocation, requests, ({ id, rule }) => invocation.call("tool.allow", { request: id, rule, once }));
}

/** The ids come first, and the first word that is none begins the reason. */
export async function deny(invocation: Invocation): Promise<void> {
  const { args, call } = invocation;
  const reasonAt = args.findIndex((word, index) => index > 0 && !/^[ad]\d+$/i.test(word));
  const ids = reasonAt < 0 ? args : args.slice(0, reasonAt);
  const reason = await textOf(args.slice(ids.length));
  await decideEach(invocation, distinct(ids), (request) => call("tool.deny", { request, reason }));
}

function distinct(ids: string[]): string[] {
  return [...new Set(ids.map((id) => id.toLowerCase()))];
}

/** One that fails doesn't hold back the others, and the user is told of both. */
async function decideEach<Item>(
  invocation: Invocation,
  items: Item[],
  decide: (item: Item) => Promise<{ message: string }>,
): Promise<void> {
  const messages: string[] = [];
  const errors: unknown[] = [];
  for (const item of items)
    await decide(item).then(
      ({ message }) => messages.push(message),
      (error) => errors.push(error),
    );
  if (messages.length > 0) report(invocation, { message: messages.join("\n") }, errors.length === 0);
  for (const error of errors) fail(error);
}

function report(invocation: Invocation, { message }: { message: string }, ok: boolean = true): void {
  invocation.show({ ok, message }, () => message);
}

function requestLines(requests: ToolRequestInfo[]): string {
  const lines = requests.map(({ id, tool, command, rule, untrusted = false }) => {
    const [call, margin] = [printable(escapeLine(`${tool} ${command}`)), " ".repeat(id.length)];
    return tool === NETWORK
      ? `${id}  Host: ${escapeLine(command)}\n${margin}  ${HOST_GRANT}`
      : `${id}  ${markOf({ untrusted })}Call: ${call}\n${margin}  Rule: ${escapeLine(rule)}`;
  });
  return lines.join("\n");
}

function grantLines(grants: GrantInfo[]): string {
  const lines = grants.map(
    ({ id, rule, once_for }) => `${id}  ${escapeLine(rule)}${once_for ? `, for one session of ${once_for}` : ""}`,
  );
  return lines.length > 0 ? ["Granted, until `cryo allow --revoke ID`:", ...lines].join("\n") : "";
}
