import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Cost } from "../../core/cost.ts";
import { isFailure } from "../../core/vocabulary.ts";
import { type ChamberSummary, costOfChambers, heldBySharedLimit, verdictOn } from "../../protocol/chambers.ts";
import { pausedWork } from "../../protocol/views.ts";
import type { SharedBudget } from "../wire.ts";
import { ThemeSwitch } from "./app.tsx";
import { fetchWithToken } from "./data/api.ts";
import type { Connection } from "./data/live.ts";
import { ChamberCard } from "./parts/chamber-card.tsx";
import { Toasts } from "./parts/controls.tsx";
import { Allowance, Empty, Icon, Problem, problemOf, Tile } from "./parts/layout.tsx";
import { NewJob } from "./parts/new-job.tsx";
import { Sentence } from "./parts/text.tsx";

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
          <NewJob changed={refresh} />
          <ThemeSwitch />
        </header>
        {[...(problem ? [problem] : []), ...(data?.budget.problems ?? [])].map((text) => (
          <Problem key={text} text={text} />
        ))}
        {!data ? (
          !problem && <Empty icon="snow" title="Connecting…" />
        ) : data.chambers.length === 0 ? (
          <Empty icon="snow" title="No chambers yet" hint="Press New job, or make one with `cryo init`." />
        ) : (
          <>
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
  const paused = status ? pausedWork(status).map(({ text }) => text) : [];
  return [...words, ...paused, hasFailed && "failed", attention.length > 0 && "waiting"]
    .filter(Boolean)
    .join(" ")
    .toLowerCase();
}

/** Those that need the user when the page opens come first. After that no card changes its place, since a finger may be on its way. */
function useOrder(chambers: ChamberSummary[]): ChamberSummary[] {
  const ranks = useRef(new Map<string, number>()).current;
  for (const { id, attention } of chambers) if (!ranks.has(id)) ranks.set(id, attention.length > 0 ? 0 : 1);
  return chambers.toSorted((a, b) => (ranks.get(a.id) ?? 0) - (ranks.get(b.id) ?? 0));
}

function Cards({ chambers, changed }: { chambers: ChamberSummary[]; changed(): void }): VNode {
  const [filter, setFilter] = useState("");
  const shown = useOrder(chambers).filter((chamber) => wordsOf(chamber).includes(filter.trim().toLowerCase()));
  const limit = heldBySharedLimit(chambers)?.limit;
  return (
    <>
      <div class="toolbar">
        <Verdict chambers={chambers} isChosen={filter === "waiting"} choose={setFilter} />
        <input
          type="search"
          aria-label="Filter by name or state"
          placeholder="Filter"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      </div>
      {limit && (
        <p class="toned tone-warn">
          <Sentence text={limit.on_page} />
        </p>
      )}
      {shown.length === 0 && <Empty icon="search" title="No chamber has that name or state" />}
      <div class="chambers">
        {shown.map((chamber) => (
          <ChamberCard key={chamber.id} chamber={chamber} isUnfolded={filter === "waiting"} changed={changed} />
        ))}
      </div>
    </>
  );
}

/** How many things wait, as a button that shows them all and nothing else. */
function Verdict(props: { chambers: ChamberSummary[]; isChosen: boolean; choose(filter: string): void }): VNode {
  const { chambers, isChosen, choose } = props;
  const count = chambers.flatMap(({ attention }) => attention).length;
  if (count > 0 || isChosen) {
    return (
      <button type="button" class="verdict" aria-pressed={isChosen} onClick={() => choose(isChosen ? "" : "waiting")}>
        {count > 0 ? "Waiting on you" : "Show all chambers"} {count > 0 && <b class="count">{count}</b>}
      </button>
    );
  }
  const { text, isWell } = verdictOn(chambers);
  return (
    <p class={`all-clear ${isWell ? "tone-good" : "tone-warn"}`}>
      <Icon name={isWell ? "check" : "alert"} /> {text}
    </p>
  );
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
