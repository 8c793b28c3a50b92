import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { CryoError } from "../../../core/errors.ts";
import { printable } from "../../../core/text.ts";
import type { ProposalPreview } from "../../../protocol/status.ts";
import { call } from "../data/api.ts";
import { useQuery } from "../data/query.ts";
import { AskButton } from "./actions.tsx";
import { Loaded, Problem } from "./states.tsx";

/** The text is fetched once and never swapped by itself, so the hash that goes with an approval is that of what was read. */
export function Decision({ id, title }: { id: string; title: string }): VNode {
  const preview = useQuery(async () => (await call("proposal.preview", { proposal: id })).data, []);
  const [changedFrom, setChangedFrom] = useState<string | null>(null);
  const sha256 = preview.data?.sha256;
  const approve = (hash: string): Promise<{ message: string }> =>
    call("proposal.approve", { proposal: id, sha256: hash }).catch((error: unknown) => {
      if (!(error instanceof CryoError) || error.code !== "not_allowed") throw error;
      setChangedFrom(hash);
      throw new Error("Nothing was approved: the proposal has changed since it was shown. Go back and read it again.");
    });
  return (
    <>
      {sha256 === changedFrom && (
        <Problem
          text="The file has changed, and the text below is out of date."
          retry={preview.refresh}
          retryLabel="Read it again"
        />
      )}
      <Loaded query={preview}>{(data) => <Source preview={data} />}</Loaded>
      <div class="actions">
        {sha256 && (
          <span class="hash muted small" title={sha256}>
            sha256 {sha256.slice(0, 12)}
          </span>
        )}
        <Reject id={id} label="Reject" />
        <AskButton
          label="Revise"
          title={`Ask for changes to ${id}`}
          detail="The agent writes a new proposal, which replaces this one."
          field={{ label: "Feedback", isRequired: true }}
          confirm="Send feedback"
          send={(feedback) => call("proposal.revise", { proposal: id, feedback })}
        />
        {sha256 && (
          <AskButton
            label="Approve"
            look="primary"
            title={`Approve ${id}, "${printable(title)}"?`}
            detail="Its steps run in order, each until its check passes."
            confirm="Approve and run"
            send={() => approve(sha256)}
          />
        )}
      </div>
    </>
  );
}

/** Shown as written, not rendered: Markdown can hide text, which the agent would still read. */
function Source({ preview: { text, commands } }: { preview: ProposalPreview }): VNode {
  return (
    <>
      <div class="source">
        {visible(text.trimEnd())
          .split("\n")
          .map((line, index) => (
            <p key={index} class={/^##? /.test(line) ? "heading" : /^\W*validate:/i.test(line) ? "check" : undefined}>
              {line}
            </p>
          ))}
      </div>
      <div class="commands">
        <h3>
          {commands.length > 0
            ? "Approving lets cryo run these checks, outside the agent's sandbox"
            : "No step has a check"}
        </h3>
        {commands.length > 0 && <pre>{commands.map((command) => `$ ${visible(command)}`).join("\n")}</pre>}
      </div>
    </>
  );
}

export function Reject({ id, label }: { id: string; label: string }): VNode {
  return (
    <AskButton
      label={label}
      look="danger"
      title={`Reject ${id}?`}
      detail="No further step of it runs, and the agent is told."
      field={{ label: "Reason (optional)", isRequired: false }}
      confirm="Reject the proposal"
      send={(reason) => call("proposal.reject", { proposal: id, reason })}
    />
  );
}

/** Spells out the characters that take no room on a screen. */
function visible(text: string): string {
  return printable(text).replace(
    /\p{Default_Ignorable_Code_Point}/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}
