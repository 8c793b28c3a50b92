import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { printable } from "../../../core/text.ts";
import type { ChamberSummary } from "../../../protocol/chambers.ts";
import type { Attention } from "../../../protocol/status.ts";
import { useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { pageOf } from "../data/site.ts";
import { Entry, Matter } from "../parts/attention.tsx";
import { Answer } from "../parts/choices.tsx";
import { AfterFailure, Decision } from "../parts/decision.tsx";
import { Icon } from "../parts/icon.tsx";
import { Loaded } from "../parts/states.tsx";
import { Sentence } from "../parts/text.tsx";
import { Scope } from "./scope.tsx";

/** An agent is held up by these until a person decides. */
const DECISIONS: Attention["kind"][] = ["question", "permission", "proposal"];

/** What waits on the user in any chamber, decisions first. */
export function Waiting({ chambers, changed }: { chambers: ChamberSummary[]; changed(): void }): VNode {
  // A daemon that is slow to answer once must not take an open dialog, and what is typed in it, off the page.
  const answered = useRef(new Map<string, ChamberSummary>()).current;
  for (const chamber of chambers) if (chamber.status) answered.set(chamber.id, chamber);
  const entries = chambers
    .flatMap((chamber) => (chamber.status ? chamber : [answered.get(chamber.id) ?? [], chamber].flat()))
    .flatMap((chamber) => chamber.attention.map((item) => ({ chamber, item })))
    .sort((a, b) => Number(DECISIONS.includes(b.item.kind)) - Number(DECISIONS.includes(a.item.kind)));
  if (entries.length === 0) {
    return (
      <p class="all-clear tone-good">
        <Icon name="check" /> Nothing waits on you.
      </p>
    );
  }
  return (
    <details class="attention tone-warn" open>
      <summary>
        <Icon name="chevron" />
        <strong>Waiting on you</strong>
        <b class="count">{entries.length}</b>
      </summary>
      <ul>
        {entries.map(({ chamber: { id, name, status }, item }) => (
          <li key={`${id} ${item.kind} ${item.id ?? item.text}`}>
            <a class="whose" href={pageOf(id)}>
              {printable(name)}
            </a>
            {status ? (
              <Scope id={id} status={status} changed={changed}>
                {item.kind === "question" ? (
                  <Question item={item} name={name} />
                ) : item.kind === "proposal" ? (
                  <Proposal item={item} />
                ) : (
                  <Entry item={item} />
                )}
              </Scope>
            ) : (
              <p class="matter">
                <Sentence text={item.text} hasLinks={false} />
              </p>
            )}
          </li>
        ))}
      </ul>
    </details>
  );
}

function Question({ item, name }: { item: Attention; name: string }): VNode {
  const { status } = useChamber();
  return (
    <>
      <Matter item={item} />
      <div class="actions">
        <Answer question={status.questions.find(({ id }) => id === item.id)} whose={name} />
      </div>
    </>
  );
}

function Proposal({ item }: { item: Attention }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Matter item={item} />
      <div class="actions">
        <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? "Fold" : "Review"}
        </button>
      </div>
      {isOpen && <Review key={item.text} id={item.id ?? ""} />}
    </>
  );
}

function Review({ id }: { id: string }): VNode {
  const { call } = useChamber();
  const query = useQuery(async () => (await call("proposal.list")).data.find((one) => one.id === id) ?? null, []);
  return (
    <div class="review">
      <Loaded query={query}>
        {(proposal) =>
          proposal?.status === "failed" ? (
            <AfterFailure
              id={id}
              step={proposal.steps.filter(({ status }) => status === "done").length + 1}
              awaitsUser
            />
          ) : (
            proposal && <Decision id={id} title={proposal.title} />
          )
        }
      </Loaded>
    </div>
  );
}
