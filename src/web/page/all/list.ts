import { useEffect, useRef, useState } from "preact/hooks";
import type { ChamberSummary } from "../../../protocol/chambers.ts";
import type { SharedBudget } from "../../wire.ts";
import { fetchWithToken } from "../data/api.ts";
import type { Connection } from "../data/stream.ts";

const POLL_MS = 3000;
const TIMEOUT_MS = 20_000;

export interface ChamberList {
  /** The last that was fetched, also while the server is away. */
  data: { chambers: ChamberSummary[]; budget: SharedBudget } | null;
  connection: Connection;
  /** Why the server could not make the list. */
  trouble: string | null;
  refresh(): void;
}

/** Polls while the page is in sight. A subscription to each chamber would keep every daemon from sleeping. */
export function useChamberList(): ChamberList {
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
