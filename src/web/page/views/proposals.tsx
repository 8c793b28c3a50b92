import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { plural, printable } from "../../../core/text.ts";
import type { ProposalInfo, ProposalPreview } from "../../../protocol/status.ts";
import { call } from "../data/api.ts";
import { useQuery } from "../data/query.ts";
import { ActionButton, AskButton } from "../parts/actions.tsx";
import { Icon } from "../parts/icon.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Steps } from "../parts/steps.tsx";
import { Badge } from "../parts/text.tsx";

const FIRST = ["pending", "revising", "approved"];

export function Proposals(): VNode {
  const proposals = useQuery(() => call("proposal.list"));
  const rank = ({ status }: ProposalInfo): number => (FIRST.includes(status) ? FIRST.indexOf(status) : FIRST.length);
  return (
    <>
      <div class="toolbar">
        <p class="muted">Nothing in a proposal runs before you approve it.</p>
        <AskButton
          label="Ask for a plan"
          title="Ask for a plan"
          detail="The agent writes a proposal for your goal, and waits for your approval."
          field={{ label: "Goal", isRequired: true }}
          confirm="Ask"
          send={(goal) => call("plan", { goal })}
        />
      </div>
      <Loaded query={proposals}>
        {({ data }) =>
          data.length === 0 ? (
            <Empty
              icon="proposals"
              title="No proposals"
              hint="Ask for a plan, and you can read its steps here before any of them runs."
            />
          ) : (
            data
              .toReversed()
              .sort((a, b) => rank(a) - rank(b))
              .map((proposal) => <Proposal key={proposal.id} proposal={proposal} />)
          )
        }
      </Loaded>
    </>
  );
}

function Proposal({ proposal }: { proposal: ProposalInfo }): VNode {
  const { id, title, status, steps, note } = proposal;
  const [startsOpen] = useState(FIRST.includes(status));
  const isUndecided = status === "pending" || status === "revising";
  const done = steps.filter((step) => step.status === "done").length;
  return (
    <details class="card proposal" open={startsOpen} aria-label={`Proposal ${id}`}>
      <summary>
        <Icon name="chevron" />
        <h2>{printable(title)}</h2>
        <span class="muted small">
          {id} · {isUndecided ? plural(steps.length, "step") : `${done} of ${steps.length} done`}
        </span>
        <Badge state={status} />
      </summary>
      {note && <blockquote class="verbatim">{printable(note)}</blockquote>}
      {isUndecided ? <Decision id={id} /> : <Steps steps={steps} />}
      {status === "approved" && (
        <div class="actions">
          <Reject id={id} label="Reject the rest" />
        </div>
      )}
    </details>
  );
}

/** The text is fetched once and never swapped by itself, so the hash that goes with an approval is that of what was read. */
function Decision({ id }: { id: string }): VNode {
  const preview = useQuery(async () => (await call("proposal.preview", { proposal: id })).data, []);
  const [refusedHash, setRefusedHash] = useState("");
  const sha256 = preview.data?.sha256;
  const approve = (hash: string): Promise<{ message: string }> =>
    call("proposal.approve", { proposal: id, sha256: hash }).catch((error: unknown) => {
      setRefusedHash(hash);
      throw error;
    });
  function readAgain(): void {
    setRefusedHash("");
    preview.refresh();
  }
  return (
    <>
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
        {sha256 === refusedHash ? (
          <button type="button" class="primary" onClick={readAgain}>
            Read it again
          </button>
        ) : (
          sha256 && <ActionButton label="Approve" look="primary" send={() => approve(sha256)} />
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

function Reject({ id, label }: { id: string; label: string }): VNode {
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
