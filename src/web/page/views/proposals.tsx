import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { plural, printable } from "../../../core/text.ts";
import type { ProposalInfo } from "../../../protocol/status.ts";
import { call } from "../data/api.ts";
import { useQuery } from "../data/query.ts";
import { AskButton } from "../parts/actions.tsx";
import { Decision, Reject } from "../parts/decision.tsx";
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
      {isUndecided ? <Decision id={id} title={title} /> : <Steps steps={steps} />}
      {status === "approved" && (
        <div class="actions">
          <Reject id={id} label="Reject the rest" />
        </div>
      )}
    </details>
  );
}
