import type { VNode } from "preact";
import { type LoopStatus, MAIN } from "../../../core/vocabulary.ts";
import type { LoopInfo } from "../../../protocol/loops.ts";
import type { Status } from "../../../protocol/status.ts";
import { useChamber } from "../data/live.ts";
import { ActionButton, AskButton } from "./actions.tsx";

type Control = [verb: "pause" | "resume" | "start", label: string];

const PAUSE: Control = ["pause", "Pause"];
const RESUME: Control = ["resume", "Resume"];
const SWITCHES: Record<LoopStatus, Control> = {
  idle: PAUSE,
  waiting: PAUSE,
  running: PAUSE,
  paused: RESUME,
  tripped: RESUME,
  complete: ["start", "Reopen"],
};

type Steered = Pick<LoopInfo, "name" | "status" | "proposal" | "paused" | "tripped">;

export function mainAsLoop({ main_status: status }: Status): Steered {
  return { name: MAIN, status, proposal: null, paused: status === "paused", tripped: status === "tripped" };
}

export function LoopControls({ loop }: { loop: Steered }): VNode {
  const { call } = useChamber();
  const { name, status, proposal, paused, tripped } = loop;
  // A complete main is reopened by running it.
  const [verb, label] = paused || tripped ? RESUME : name === MAIN && status === "complete" ? PAUSE : SWITCHES[status];
  return (
    <div class="actions">
      {status === "running" ? (
        <AskButton
          key="stop"
          label="Stop"
          look="danger"
          title={`Stop ${name}?`}
          detail="Its session is ended now, and the loop is paused until you resume it."
          confirm="Stop the loop"
          send={() => call("loop.stop", { name })}
        />
      ) : (
        !proposal && <ActionButton key="run" label="Run now" subject={name} send={() => call("loop.run", { name })} />
      )}
      <ActionButton key="switch" label={label} subject={name} send={() => call(`loop.${verb}`, { name })} />
    </div>
  );
}
