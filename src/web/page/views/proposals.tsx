import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { plural, printable } from "../../../core/text.ts";
import { isUndecided } from "../../../core/vocabulary.ts";
import type { ProposalInfo } from "../../../protocol/proposals.ts";
import type { Address } from "../data/address.ts";
import { useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { AskButton } from "../parts/actions.tsx";
import { AfterFailure, DecidedText, Decision, Reject } from "../parts/decision.tsx";
import { Icon } from "../parts/icon.tsx";
import { CommandOutput } from "../parts/output.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Steps } from "../parts/steps.tsx";
import { Badge } from "../parts/text.tsx";
import { inBrowserWords } from "../words.ts";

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
          <CommandOutput text={inBrowserWords(note)} />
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
