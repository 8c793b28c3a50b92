import { isRunByCryo } from "../../system/installation.ts";
import { textOf } from "../input.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled } from "../output.ts";
import { renderProposal } from "../views/proposal.ts";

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
