import type { ComponentChildren, VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { costOf } from "../../../core/cost.ts";
import { printable } from "../../../core/text.ts";
import { type ChamberSummary, comingRun, costOfChambers } from "../../../protocol/chambers.ts";
import type { Call } from "../../../protocol/requests.ts";
import type { Attention, Status } from "../../../protocol/status.ts";
import { onPage, pausedWork } from "../../../protocol/views.ts";
import { apiOf, callerAt, pageOf } from "../data/api.ts";
import { ChamberContext, type Handle, NOTHING_YET, useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { AfterFailure, Decision } from "../views/proposals.tsx";
import { Work } from "../views/tasks.tsx";
import { Entry, Gist, Offered } from "./attention.tsx";
import { ActionButton } from "./controls.tsx";
import { Icon, Loaded } from "./layout.tsx";
import { HowFar } from "./progress.tsx";
import { Power } from "./status-bar.tsx";
import { Badge, Relative, Sentence } from "./text.tsx";

/** More would push the other jobs off even a large screen. */
const FEW_ITEMS = 3;

interface CardProps {
  chamber: ChamberSummary;
  /** On a phone it starts folded, so that several jobs fit the first screen. */
  isUnfolded: boolean;
  changed(): void;
}

/** One job on the page for all: how far it is, and under that all that waits in it, with the ways to clear it. */
export function ChamberCard({ chamber, isUnfolded, changed }: CardProps): VNode {
  const { id, dir, status, problem } = chamber;
  // A daemon that is slow to answer once must not take an open dialog, and what is typed in it, off the page.
  const answered = useRef(chamber);
  if (status) answered.current = chamber;
  const known = answered.current.status;
  const attention = known ? answered.current.attention : [];
  const paused = known ? pausedWork(known).filter(({ resume }) => !isOffered(resume.params, attention)) : [];
  const [first] = attention;
  const name = printable(chamber.name);
  // The page tells of a shared limit once, above, and what an item says once, in that item.
  const outlook = status?.outlook
    .filter(({ kind }) => kind !== "limit" || !status.limit?.shared)
    .filter(({ text }) => !attention.some((item) => item.text.includes(text)));
  const doing = <Sentence text={outlook ? onPage(outlook) : (problem ?? "")} hasLinks={false} />;
  const hasMatters = attention.length + paused.length > 0;
  const [hasRoom] = useState(() => matchMedia("(min-width: 721px)").matches && attention.length <= FEW_ITEMS);
  return (
    <section class={`card chamber ${first ? "needy" : ""}`} aria-label={name}>
      <header>
        <h2>
          <a href={pageOf(id)} title={dir}>
            {name}
          </a>
        </h2>
        <span class="muted small">{costToday(chamber)}</span>
        <Badge state={status?.phase ?? "failed"} label={status?.phase ?? "unknown"} />
      </header>
      {known?.progress && <HowFar progress={known.progress} />}
      <details open={hasRoom || isUnfolded}>
        <summary class={hasMatters || !status ? "toned tone-warn" : "muted"}>
          <Icon name="chevron" />
          {chamber.attention.length > 0 && <b class="count">{chamber.attention.length}</b>}
          <span class="gist">
            {status && first ? (
              <Gist item={first} questions={status.questions} />
            ) : status && hasMatters ? (
              printable(paused.map(({ text }) => text).join(" "))
            ) : (
              doing
            )}
          </span>
          {status && hasMatters && <span class="doing muted">{outlook?.length ? doing : "Waiting on you"}</span>}
        </summary>
        {known && hasMatters && (
          <Scope id={id} status={known} changed={changed}>
            <ul class="attention tone-warn">
              {attention.map((item) => (
                <li key={`${item.kind} ${item.id ?? item.denial ?? item.text}`}>
                  <Decidable item={item} whose={chamber.name} />
                </li>
              ))}
              {paused.map(({ text, resume }) => (
                <li key={text}>
                  <p class="matter">{printable(text)}</p>
                  <div class="actions">
                    <Offered button={resume} isPrimary={false} />
                  </div>
                </li>
              ))}
            </ul>
          </Scope>
        )}
        <div class="actions">
          {status?.running && (
            <Scope id={id} status={status} changed={changed}>
              <Controls />
            </Scope>
          )}
          {!attention.some(({ kind }) => kind === "dead") && (
            <Power api={apiOf(id)} name={name} isRunning={status?.running ?? true} changed={changed} />
          )}
          <NextRun chamber={chamber} />
        </div>
      </details>
    </section>
  );
}

/** A loop that was paused for being stuck has its own item. */
function isOffered(params: object, attention: Attention[]): boolean {
  return attention.some(({ kind, id }) => kind === "stuck" && "name" in params && id === params.name);
}

function costToday(chamber: ChamberSummary): string {
  const cost = costOfChambers([chamber], "today");
  return cost.cost_usd !== null ? `${costOf(cost)} today` : cost.cost_missing > 0 ? "cost unknown" : "";
}

function NextRun({ chamber }: { chamber: ChamberSummary }): VNode | null {
  const time = comingRun(chamber);
  return time ? (
    <span class="muted small">
      next run <Relative time={time} whenPast="due" />
    </span>
  ) : null;
}

function Controls(): VNode {
  const { status, call } = useChamber();
  return (
    <>
      <ActionButton label="Wake now" send={() => call("wake")} />
      <ActionButton label={status.paused ? "Resume" : "Pause"} send={() => call(status.paused ? "resume" : "pause")} />
    </>
  );
}

/** What must be read before it is approved unfolds in place of the link to its view. */
function Decidable({ item, whose }: { item: Attention; whose: string }): VNode {
  const [isOpen, setOpen] = useState(false);
  const { kind, id = "", actions = [] } = item;
  const link = actions.find((action) => "view" in action && action.label === "Review");
  return (
    <>
      <Entry item={{ ...item, actions: actions.filter((action) => action !== link) }} whose={whose}>
        {link && (
          <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {isOpen ? "Fold" : "Review"}
          </button>
        )}
      </Entry>
      {link && isOpen && (
        <div class="review" key={item.text}>
          {kind === "task" ? <TaskReview id={id} /> : <ProposalReview id={id} />}
        </div>
      )}
    </>
  );
}

function ProposalReview({ id }: { id: string }): VNode {
  const { call } = useChamber();
  const query = useQuery(async () => (await call("proposal.list")).data.find((one) => one.id === id) ?? null, []);
  return (
    <Loaded query={query}>
      {(proposal) =>
        proposal?.status === "failed" ? (
          <AfterFailure id={id} step={proposal.steps.filter(({ status }) => status === "done").length + 1} awaitsUser />
        ) : (
          proposal && <Decision id={id} title={proposal.title} />
        )
      }
    </Loaded>
  );
}

function TaskReview({ id }: { id: string }): VNode {
  const { call } = useChamber();
  const query = useQuery(async () => (await call("task.show", { task: id })).data, []);
  return (
    <Loaded query={query}>
      {(task) => (
        <>
          {[task.note, task.review?.text].map(
            (text) =>
              text && (
                <p key={text} class="verbatim">
                  {printable(text)}
                </p>
              ),
          )}
          <Work task={task} />
        </>
      )}
    </Loaded>
  );
}

const READS = /\.(list|preview|show|diff)$/;

interface ScopeProps {
  id: string;
  status: Status;
  /** Called after each request that may have changed the chamber. */
  changed(): void;
  children: ComponentChildren;
}

/** Lets the parts of a chamber's own views work in the list, from its listed status and with no event stream. */
function Scope({ id, status, changed, children }: ScopeProps): VNode {
  const handle = useMemo((): Handle => {
    const api = apiOf(id);
    const send = callerAt(api) as (cmd: string, params?: object) => Promise<unknown>;
    const call = (cmd: string, params?: object): Promise<unknown> =>
      send(cmd, params).finally(() => READS.test(cmd) || changed());
    return { call: call as Call, api, page: pageOf(id), kept: new Map() };
  }, [id]);
  return <ChamberContext.Provider value={{ ...NOTHING_YET, ...handle, status }}>{children}</ChamberContext.Provider>;
}
