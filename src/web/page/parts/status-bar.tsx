import type { VNode } from "preact";
import { printable } from "../../../core/text.ts";
import { isFailure, MAIN } from "../../../core/vocabulary.ts";
import type { Status } from "../../../protocol/status.ts";
import { isCalm, onPage, tellsOfLimit } from "../../../protocol/views.ts";
import { IS_ALL, post } from "../data/api.ts";
import { linkTo, sessionLink } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { ActionButton, AskButton } from "./controls.tsx";
import { Badge, Sentence } from "./text.tsx";

const NAMED_LOOPS = 5;

/** What the chamber is doing and why, with the controls for all of it. */
export function StatusBar({ name }: { name: string }): VNode {
  const { status, connection, call, api } = useChamber();
  const { phase, outlook, running, paused, main_status } = status;
  const isMainHeld = !paused && (main_status === "paused" || main_status === "tripped");
  const isMainOnly = isMainHeld && phase === "paused";
  const state = connection !== "open" ? "offline" : isMainOnly ? main_status : phase;
  return (
    <section class={`status-bar ${isCalm(status) ? "calm" : ""}`} aria-label="Status">
      <Badge state={state} label={state === main_status && isMainOnly ? `${MAIN} ${state}` : state} />
      <div class="reasons">
        <p class="reason">
          <Sentence text={paused && phase === "paused" ? "Nothing new starts until you resume." : onPage(outlook)} />
        </p>
        <Holds status={status} />
        <LatestFailure status={status} />
      </div>
      {(running || IS_ALL) && (
        <div class="actions">
          {running && (
            <>
              {isMainHeld ? (
                <ActionButton label="Resume main" send={() => call("loop.resume", { name: MAIN })} />
              ) : (
                <ActionButton label="Wake now" send={() => call("wake")} />
              )}
              <ActionButton
                label={paused ? "Resume chamber" : "Pause chamber"}
                send={() => call(paused ? "resume" : "pause")}
              />
            </>
          )}
          {IS_ALL && <Power api={api} name={name} isRunning={running} />}
        </div>
      )}
    </section>
  );
}

/** What keeps work from starting, where the reason tells of something else. */
function Holds({ status }: { status: Status }): VNode {
  const { limit, paused, phase, loops } = status;
  const names = loops.filter((loop) => loop.paused).map(({ name }) => name);
  const more = names.length > NAMED_LOOPS ? ` and ${names.length - NAMED_LOOPS} more` : "";
  return (
    <>
      {limit && !tellsOfLimit(status) && (
        <p class="toned tone-warn">
          <Sentence text={limit.on_page} />
        </p>
      )}
      {paused && phase !== "paused" && <p class="toned tone-warn">All is paused, so nothing new starts.</p>}
      {!paused && names.length > 0 && (
        <p class="toned tone-warn">
          Paused: <a href={linkTo("loops")}>{names.slice(0, NAMED_LOOPS).join(", ") + more}</a>
        </p>
      )}
    </>
  );
}

function LatestFailure({ status: { latest, phase } }: { status: Status }): VNode | null {
  // The reason for a backoff is main's failure.
  if (!latest || !isFailure(latest.outcome) || (phase === "backoff" && latest.loop === MAIN)) return null;
  return (
    <p class="gist latest-failure">
      <a href={sessionLink(latest.session)}>Session {latest.session}</a>{" "}
      <span class="toned tone-bad">failed{latest.error && `: ${printable(latest.error)}`}</span>
    </p>
  );
}

interface PowerProps {
  api: string;
  name: string;
  isRunning: boolean;
  changed?(): void;
}

/** Starts or stops a chamber's daemon, which only the page for all can do. */
export function Power({ api, name, isRunning, changed }: PowerProps): VNode {
  const send = (action: string): Promise<{ message: string }> => post(`${api}/${action}`, {}).finally(changed);
  return isRunning ? (
    <AskButton
      label="Stop"
      title={`Stop ${name}?`}
      detail="A running session is ended. The schedule is kept, and nothing runs until you start the chamber again."
      confirm="Stop the chamber"
      send={() => send("stop")}
    />
  ) : (
    <ActionButton label="Start" look="primary" send={() => send("start")} />
  );
}
