import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { CryoError } from "../../../core/errors.ts";
import { plural, printable } from "../../../core/text.ts";
import { isUndecided } from "../../../core/vocabulary.ts";
import type { ProposalInfo, ProposalPreview } from "../../../protocol/proposals.ts";
import type { Accepted } from "../../../protocol/requests.ts";
import { withControlNames } from "../commands.ts";
import type { Address } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { ActionButton, AskButton } from "../parts/controls.tsx";
import { Empty, Icon, Loaded, Problem } from "../parts/layout.tsx";
import { CommandOutput } from "../parts/output.tsx";
import { Badge } from "../parts/text.tsx";
import { Steps } from "./loops.tsx";

const FIRST = ["pending", "revising", "approved"];

export function Proposals({ address }: { address: Address }): VNode {
  const { call } = useChamber();
  const proposals = useQuery(() => call("proposal.list"));
  const rank = ({ status, awaits_user }: ProposalInfo): number =>
    awaits_user ? 0 : FIRST.includes(status) ? FIRST.indexOf(status) : FIRST.length;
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
          send={(goal, key) => call("plan", { goal, key })}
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
              .map((proposal) => (
                <Proposal key={proposal.id} proposal={proposal} isChosen={proposal.id === address.id} />
              ))
          )
        }
      </Loaded>
    </>
  );
}

function Proposal({ proposal, isChosen }: { proposal: ProposalInfo; isChosen: boolean }): VNode {
  const { id, title, status, steps, note, awaits_user } = proposal;
  const [startsOpen] = useState(isChosen || awaits_user || FIRST.includes(status));
  const card = useRef<HTMLDetailsElement | null>(null);
  useEffect(() => {
    if (isChosen) card.current?.scrollIntoView({ block: "nearest" });
  }, []);
  const done = steps.filter((step) => step.status === "done").length;
  return (
    <details ref={card} class="card proposal" open={startsOpen} aria-label={`Proposal ${id}`}>
      <summary>
        <Icon name="chevron" />
        <h2>{printable(title)}</h2>
        <span class="muted small">
          {id} · {isUndecided(proposal) ? plural(steps.length, "step") : `${done} of ${steps.length} done`}
        </span>
        <Badge state={status} />
      </summary>
      {note &&
        (status === "failed" ? (
          <CommandOutput text={withControlNames(note)} />
        ) : (
          <blockquote class="verbatim">{printable(note)}</blockquote>
        ))}
      {isUndecided(proposal) ? <Decision id={id} title={title} /> : <Steps steps={steps} />}
      {!isUndecided(proposal) && <DecidedText id={id} />}
      {status === "failed" && proposal.being_revised && (
        <p class="muted">Sent back for revision. The new plan will be a proposal of its own.</p>
      )}
      {status === "failed" && <AfterFailure id={id} step={done + 1} awaitsUser={awaits_user} />}
      {status === "approved" && (
        <div class="actions">
          <Reject id={id} label="Reject the rest" />
        </div>
      )}
    </details>
  );
}

/** The text is fetched once and never swapped by itself, so the hash that goes with an approval is that of what was read. */
export function Decision({ id, title }: { id: string; title: string }): VNode {
  const { call } = useChamber();
  const preview = useQuery(async () => (await call("proposal.preview", { proposal: id })).data, []);
  const [changedFrom, setChangedFrom] = useState<string | null>(null);
  const sha256 = preview.data?.sha256;
  const approve = (hash: string): Promise<Accepted> =>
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
        <Revise id={id} />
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

/** What a person can do about a plan whose step has failed for good. */
export function AfterFailure({ id, step, awaitsUser }: { id: string; step: number; awaitsUser: boolean }): VNode {
  const { call } = useChamber();
  return (
    <div class="actions">
      {awaitsUser && <ActionButton label="Dismiss" send={() => call("proposal.dismiss", { proposal: id })} />}
      <Revise id={id} />
      <AskButton
        label={`Retry from step ${step}`}
        look="primary"
        title={`Retry ${id} from step ${step}?`}
        detail="That step runs again as you approved it, and then the rest."
        confirm="Retry"
        send={() => call("proposal.retry", { proposal: id })}
      />
    </div>
  );
}

function Revise({ id }: { id: string }): VNode {
  const { call } = useChamber();
  return (
    <AskButton
      label="Revise"
      title={`Ask for changes to ${id}`}
      detail="The agent writes a new proposal, which replaces this one."
      field={{ label: "Feedback", isRequired: true }}
      confirm="Send feedback"
      send={(feedback) => call("proposal.revise", { proposal: id, feedback })}
    />
  );
}

/** The text of a decided proposal, which is fetched when it is unfolded. */
function DecidedText({ id }: { id: string }): VNode {
  const { call } = useChamber();
  const [isOpen, setOpen] = useState(false);
  const preview = useQuery(async () => isOpen && (await call("proposal.preview", { proposal: id })).data, [isOpen]);
  return (
    <details class="folded" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="chevron" /> Read the text
      </summary>
      <Loaded query={preview}>{(data) => data && <Text text={data.text} />}</Loaded>
    </details>
  );
}

/** Shown as written, not rendered: Markdown can hide text, which the agent would still read. */
function Text({ text }: { text: string }): VNode {
  return (
    <div class="source">
      {visible(text.trimEnd())
        .split("\n")
        .map((line, index) => (
          <p key={index} class={/^##? /.test(line) ? "heading" : /^\W*validate:/i.test(line) ? "check" : undefined}>
            {line}
          </p>
        ))}
    </div>
  );
}

function Source({ preview: { text, commands } }: { preview: ProposalPreview }): VNode {
  return (
    <>
      <Text text={text} />
      <div class="commands">
        <h3>
          {commands.length > 0
            ? "Approving lets cryo run these checks, as you if the agent has no sandbox"
            : "No step has a check"}
        </h3>
        {commands.length > 0 && <pre>{commands.map((command) => `$ ${visible(command)}`).join("\n")}</pre>}
      </div>
    </>
  );
}

function Reject({ id, label }: { id: string; label: string }): VNode {
  const { call } = useChamber();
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
