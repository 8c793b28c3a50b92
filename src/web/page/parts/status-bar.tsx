import type { VNode } from "preact";
import { call } from "../data/api.ts";
import { useChamber } from "../data/live.ts";
import { ActionButton } from "./actions.tsx";
import { Badge, Sentence } from "./text.tsx";

/** What the chamber is doing and why, with the controls for all of it. */
export function StatusBar(): VNode {
  const { status, connection } = useChamber();
  const { phase, reason, running } = status;
  const isPaused = status.paused || phase === "paused";
  return (
    <section class="status-bar" aria-label="Status">
      <Badge state={connection === "open" ? phase : "offline"} />
      <p>
        <Sentence text={reason} />
      </p>
      {running && (
        <div class="actions">
          <ActionButton label="Wake now" send={() => call("wake")} />
          <ActionButton
            label={isPaused ? "Resume all" : "Pause all"}
            send={() => call(isPaused ? "resume" : "pause")}
          />
        </div>
      )}
    </section>
  );
}
