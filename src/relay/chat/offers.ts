import { randomBytes } from "node:crypto";
import type { Offer, Page } from "../../chamber/channels/chat-record.ts";
import { MAX_PARTS, splitText } from "../../channels/split.ts";
import { CryoError } from "../../core/errors.ts";
import { taskLoop } from "../../core/tasks/backlog.ts";
import { clip, fenced, oneLine, printable } from "../../core/text.ts";
import { HOST_GRANT } from "../../core/tool-requests.ts";
import { markOf } from "../../core/trust.ts";
import { isUndecided, NETWORK } from "../../core/vocabulary.ts";
import type { Call } from "../../protocol/requests.ts";
import type { Button } from "../../protocol/status.ts";
import { awaitsApproval, buttonsOf, pressButton, taskButtons } from "../../protocol/views.ts";
import { hashOf } from "../../system/hash.ts";
import type { Chat } from "./chat.ts";

/** With its title and fence it is one post on every service, so no part of it is ever read as Markdown. */
const PAGE_LENGTH = 2800;
/** Nobody reads a longer diff on a phone. */
const DIFF_LENGTH = 4 * PAGE_LENGTH;
const LABEL_LENGTH = 60;

/** What waits for a decision, as the state has it now. */
export interface Matter extends Pick<Offer, "kind" | "id" | "sha256"> {
  /** Each is shown letter for letter, under its heading. */
  exhibits: [heading: string, text: string][];
  /** Markdown. */
  closing: string;
  choices: [choice: string, label: string][];
  decide(choice: string, details: { from: string; reason?: string }): Promise<{ message: string }>;
}

/** Fails unless it is still open. */
export function findMatter(chat: Chat, kind: Offer["kind"], id: string): Promise<Matter> {
  return { proposal, tool, question, task }[kind](chat, id);
}

async function proposal({ call, mark }: Chat, typed: string): Promise<Matter> {
  const { data } = await call("proposal.preview", { proposal: typed });
  const { id, sha256, text, commands } = data;
  if (!isUndecided(data)) throw new CryoError("not_allowed", `Proposal ${id} is already ${data.status}.`);
  const listed = commands.map((command, index) => `${index + 1}. ${command}`).join("\n");
  return {
    kind: "proposal",
    id,
    sha256,
    exhibits: [
      ["", text],
      ["Approving it lets cryo run these commands:", listed],
    ],
    closing: `Send \`${mark}approve ${id}\` or \`${mark}reject ${id} REASON\`.`,
    choices: [
      ["approve", "Approve"],
      ["reject", "Reject"],
    ],
    decide: (choice, { reason }) =>
      choice === "approve"
        ? call("proposal.approve", { proposal: id, sha256 })
        : call("proposal.reject", { proposal: id, reason }),
  };
}

async function tool({ call, mark }: Chat, id: string): Promise<Matter> {
  const request = (await call("status")).data.attention.find((one) => one.kind === "permission" && one.id === id);
  if (!request)
    throw new CryoError(
      "not_found",
      `There is no open request ${id}. To allow one that you denied, run \`cryo allow ${id}\`.`,
    );
  const { rule = "", untrusted = false } = request;
  return {
    kind: "tool",
    id,
    sha256: hashOf(JSON.stringify([request.tool, request.command, rule])),
    exhibits:
      request.tool === NETWORK
        ? [[`The agent asks to reach this host. ${HOST_GRANT}`, request.command ?? ""]]
        : [
            [`${markOf({ untrusted })}The agent was denied this call:`, `${request.tool}: ${request.command}`],
            ["The narrowest rule that allows it is:", rule],
          ],
    closing: `Send \`${mark}allow ${id}\`, \`${mark}allow ${id} once\` or \`${mark}deny ${id} REASON\`.`,
    ...choicesOf(call, buttonsOf(request)),
  };
}

async function task({ call, mark }: Chat, typed: string): Promise<Matter> {
  const { data: row } = await call("task.show", { task: typed });
  const { id, title, status, note, review } = row;
  if (status !== "needs_you") throw new CryoError("not_allowed", `Task ${id} is ${status}, and does not need you now.`);
  const shown = awaitsApproval(row) ? (await call("task.diff", { task: id })).data : null;
  const isWhole = shown !== null && shown.diff.length <= DIFF_LENGTH;
  const params = { task: id, commit: shown?.commit };
  const approve = { name: "approve", label: "Approve", cmd: "task.approve", params, question: "" };
  const buttons = [...(isWhole ? [approve] : []), ...taskButtons(row).filter(({ form }) => !form)];
  const name = taskLoop(id).slice("task.".length);
  const ways = [...buttons.map((one) => `${one.name} ${name}`), `send ${name} FEEDBACK`];
  const tooLong = "Its diff is too long for a chat, so approve it in a terminal or on the page.\n\n";
  return {
    kind: "task",
    id,
    sha256: hashOf(JSON.stringify([note, shown?.commit ?? row.commit])),
    exhibits: [
      ["", `${title}\n\n${note}`],
      ["Its review:", (shown && review?.text) || ""],
      ["Approving it lands this:", isWhole ? shown.diff : ""],
    ].filter((exhibit): exhibit is [string, string] => exhibit[1] !== ""),
    closing: `${shown && !isWhole ? tooLong : ""}Send ${ways.map((way) => `\`${mark}task ${way}\``).join(" or ")}.`,
    ...choicesOf(call, buttons),
  };
}

/** The same buttons as in the views. */
function choicesOf(call: Call, buttons: Button[]): Pick<Matter, "choices" | "decide"> {
  return {
    choices: buttons.map(({ name, label }) => [name, label]),
    decide(choice, { reason }) {
      const button = buttons.find(({ name }) => name === choice);
      if (!button) throw new CryoError("not_allowed", "That choice is no longer offered, so nothing was done.");
      return pressButton(call, button, reason);
    },
  };
}

async function question({ chamber, call }: Chat, id: string): Promise<Matter> {
  const asked = chamber.state.memory.questions.find((one) => one.id === id);
  if (!asked) throw new CryoError("not_found", `Question ${id} is closed. You can still write to the agent.`);
  const { text, choices } = asked;
  return {
    kind: "question",
    id,
    sha256: hashOf(JSON.stringify([text, ...choices])),
    exhibits: [],
    closing: `${text}\n\n${choices.map((choice) => `- ${oneLine(choice)}`).join("\n")}`,
    choices: choices.map((choice) => [choice, choice]),
    decide: async (choice, { from }) => {
      const { message, held_by } = await call("answer", { question: id, text: choice, from });
      return { message: `Answered ${id}: ${choice}${held_by ? `\n\n${message}` : ""}` };
    },
  };
}

/** Fails for a matter that is too long to be shown whole. */
export function makeOffer(matter: Matter, key: string, mask: (text: string) => string): Offer {
  const { kind, id, sha256, choices } = matter;
  const buttons = choices.map(([choice, label]) => ({
    choice,
    label: clip(oneLine(mask(label)), LABEL_LENGTH),
    token: randomBytes(12).toString("hex"),
  }));
  return { key, kind, id, sha256, pages: pagesOf(matter, mask), buttons, isSpent: false };
}

function pagesOf({ kind, id, exhibits, closing }: Matter, mask: (text: string) => string): Page[] {
  const title = `${{ proposal: "Proposal", tool: "Request", question: "Question", task: "Task" }[kind]} ${id}`;
  const blocks = exhibits.flatMap(([heading, text]) => {
    const parts = splitText(printable(mask(text)), PAGE_LENGTH);
    if (parts.length === MAX_PARTS)
      throw new CryoError("not_allowed", `${title} is too long for a chat. Decide on it in a terminal or on the page.`);
    return parts.map((part, index) => `${index === 0 && heading ? `${heading}\n\n` : ""}${fenced(part, "text")}`);
  });
  const bodies: string[] = [];
  for (const block of [...blocks, closing]) {
    const joined = `${bodies.at(-1)}\n\n${block}`;
    if (bodies.length > 0 && joined.length <= PAGE_LENGTH) bodies[bodies.length - 1] = joined;
    else bodies.push(block);
  }
  const { length } = bodies;
  return bodies.map((body, index) => ({ subject: length > 1 ? `${title} (${index + 1} of ${length})` : title, body }));
}

export function isAbout(offer: Offer, { kind, id }: Matter): boolean {
  return offer.kind === kind && offer.id === id;
}
