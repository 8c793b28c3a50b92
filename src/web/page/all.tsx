import type { ComponentChildren, VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Cost } from "../../core/cost.ts";
import { printable } from "../../core/text.ts";
import { isFailure } from "../../core/vocabulary.ts";
import { type ChamberSummary, comingRun, costOfChambers, heldBySharedLimit } from "../../protocol/chambers.ts";
import type { Call } from "../../protocol/requests.ts";
import type { Attention, Status } from "../../protocol/status.ts";
import type { SharedBudget } from "../wire.ts";
import { ThemeSwitch } from "./app.tsx";
import { apiOf, callerAt, fetchWithToken, pageOf } from "./data/api.ts";
import type { Connection } from "./data/live.ts";
import { ChamberContext, type Handle, NOTHING_YET, useChamber } from "./data/live.ts";
import { useQuery } from "./data/query.ts";
import { cost } from "./format.ts";
import { Entry, Matter } from "./parts/attention.tsx";
import { ActionButton, Toasts } from "./parts/controls.tsx";
import { Allowance, Empty, Icon, Loaded, Problem, problemOf, Tile } from "./parts/layout.tsx";
import { onPage, Power } from "./parts/status-bar.tsx";
import { Badge, Relative, Sentence } from "./parts/text.tsx";
import { AfterFailure, Decision } from "./views/proposals.tsx";

/** What `cryo web --all` opens on. */
export function AllChambers(): VNode {
  const list = useChamberList();
  const { data, connection, refresh } = list;
  const waiting = data?.chambers.flatMap(({ attention }) => attention).length;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}All chambers · cryo`;
  }, [waiting]);
  const problem = problemOf(list);
  return (
    <>
      <main id="main" class="all">
        <header class="toolbar">
          <img src="/icon.svg" alt="" width="30" height="30" />
          <h1>All chambers</h1>
          <ThemeSwitch />
        </header>
        {[...(problem ? [problem] : []), ...(data?.budget.problems ?? [])].map((text) => (
          <Problem key={text} text={text} />
        ))}
        {!data ? (
          !problem && <Empty icon="snow" title="Connecting…" />
        ) : data.chambers.length === 0 ? (
          <Empty icon="snow" title="No chambers yet" hint="`cryo init` and `cryo start` make one." />
        ) : (
          <>
            <Waiting chambers={data.chambers} changed={refresh} />
            <Totals {...data} />
            <Cards chambers={data.chambers} changed={refresh} />
          </>
        )}
      </main>
      <Toasts connection={connection} />
    </>
  );
}

function Totals({ chambers, budget }: { chambers: ChamberSummary[]; budget: SharedBudget }): VNode {
  const statuses = chambers.flatMap(({ status }) => status ?? []);
  const started = statuses.filter(({ running }) => running).length;
  // Beside a limit stands the count that it is held against.
  const spent = (period: "today" | "month", limit: number): Cost => ({
    ...costOfChambers(chambers, period),
    ...(limit > 0 && { cost_usd: budget[`cost_${period}`] ?? 0 }),
  });
  return (
    <div class="tiles">
      <Allowance label="Cost today" used={spent("today", budget.cost_per_day)} limit={budget.cost_per_day} />
      <Allowance label="Cost this month" used={spent("month", budget.cost_per_month)} limit={budget.cost_per_month} />
      <Tile label="Sessions running" value={statuses.flatMap(({ sessions }) => sessions).length}>
        {budget.parallel_sessions ? `Agents: ${budget.parallel_sessions} at most` : "No limit is set"}
      </Tile>
      <Tile label="Chambers started" value={started}>
        of {chambers.length}
      </Tile>
    </div>
  );
}

/** What the filter looks in. */
function wordsOf({ name, status, attention }: ChamberSummary): string {
  const hasFailed = status?.latest && isFailure(status.latest.outcome);
  const words = [name, status?.phase ?? "unknown", status?.phase === "hibernating" && "asleep"];
  return [...words, hasFailed && "failed", attention.length > 0 && "waiting"].filter(Boolean).join(" ").toLowerCase();
}

function Cards({ chambers, changed }: { chambers: ChamberSummary[]; changed(): void }): VNode {
  const [filter, setFilter] = useState("");
  const shown = chambers.filter((chamber) => wordsOf(chamber).includes(filter.trim().toLowerCase()));
  const limit = heldBySharedLimit(chambers)?.limit;
  return (
    <>
      {limit && (
        <p class="toned tone-warn">
          <Sentence text={limit.on_page} />
        </p>
      )}
      <div class="toolbar">
        <h2>Chambers</h2>
        <input
          type="search"
          aria-label="Filter by name or state"
          placeholder="Filter by name or state"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      </div>
      {shown.length === 0 && <Empty icon="search" title="No chamber has that name or state" />}
      <div class="chambers">
        {shown.map((chamber) => (
          <ChamberCard key={chamber.id} chamber={chamber} changed={changed} />
        ))}
      </div>
    </>
  );
}

interface CardProps {
  chamber: ChamberSummary;

  changed(): void;
}

function ChamberCard({ chamber, changed }: CardProps): VNode {
  const { id, dir, status, problem, attention, cost_today } = chamber;
  const nextRun = comingRun(chamber);
  // The page tells of a shared limit once, above.
  const doing = status?.outlook.filter(({ kind }) => kind !== "limit" || !status.limit?.shared);
  const name = printable(chamber.name);
  return (
    <section class="card chamber" aria-label={name}>
      <header>
        <h2>
          <a href={pageOf(id)} title={dir}>
            {name}
          </a>
        </h2>
        {attention.length > 0 && (
          <b class="count" title="Waiting on you">
            {attention.length}
          </b>
        )}
        <Badge state={status?.phase ?? "failed"} label={status?.phase ?? "unknown"} />
      </header>
      <p class="muted small doing">
        <Sentence text={doing ? onPage(doing) : (problem ?? "")} hasLinks={false} />
      </p>
      <p class="small">
        {cost_today === null ? "No cost" : cost(costOfChambers([chamber], "today"))} today
        {nextRun && (
          <>
            {" · next run "}
            <Relative time={nextRun} whenPast="due" />
          </>
        )}
      </p>
      <div class="actions">
        {status?.running && (
          <Scope id={id} status={status} changed={changed}>
            <Controls />
          </Scope>
        )}
        <Power api={apiOf(id)} name={name} isRunning={status?.running ?? true} changed={changed} />
      </div>
    </section>
  );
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

/** An agent is held up by these until a person decides. */
const DECISIONS: Attention["kind"][] = ["question", "permission", "proposal", "task"];

/** What waits on the user in any chamber, decisions first. */
function Waiting({ chambers, changed }: { chambers: ChamberSummary[]; changed(): void }): VNode {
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
                {item.kind === "proposal" ? <Proposal item={item} /> : <Entry item={item} whose={name} />}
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

const READS = /\.(list|preview)$/;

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

const POLL_MS = 3000;
const TIMEOUT_MS = 20_000;

interface ChamberList {
  /** The last that was fetched, also while the server is away. */
  data: { chambers: ChamberSummary[]; budget: SharedBudget } | null;
  connection: Connection;
  /** Why the server could not make the list. */
  trouble: string | null;
  refresh(): void;
}

/** Polls while the page is in sight. A subscription to each chamber would keep every daemon from sleeping. */
function useChamberList(): ChamberList {
  const [list, setList] = useState<Omit<ChamberList, "refresh">>({ data: null, connection: "open", trouble: null });
  const job = useRef({ isBusy: false, isWanted: false, timer: 0 }).current;

  async function refresh(): Promise<void> {
    job.isWanted = true;
    if (job.isBusy) return;
    job.isBusy = true;
    clearTimeout(job.timer);
    while (job.isWanted) {
      job.isWanted = false;
      const news = await fetchList().catch(() => ({ connection: "lost" as const }));
      setList((before) => ({ ...before, trouble: null, ...news }));
    }
    job.isBusy = false;
    job.timer = setTimeout(refreshIfSeen, POLL_MS);
  }
  function refreshIfSeen(): void {
    if (!document.hidden) void refresh();
  }

  useEffect(() => {
    void refresh();
    document.addEventListener("visibilitychange", refreshIfSeen);
    return () => document.removeEventListener("visibilitychange", refreshIfSeen);
  }, []);
  return { ...list, refresh };
}

async function fetchList(): Promise<Partial<ChamberList>> {
  const get = (path: string): Promise<Response> => fetchWithToken(path, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const [chambers, budget] = await Promise.all([get("/api/chambers"), get("/api/budget")]);
  const refusal = [chambers, budget].find(({ ok }) => !ok);
  if (refusal?.status === 401) return { connection: "refused" };
  if (refusal) return { connection: "open", trouble: (await refusal.json()).message };
  return { connection: "open", data: { chambers: await chambers.json(), budget: await budget.json() } };
}
