import type { VNode } from "preact";
import { type LoopStatus, MAIN } from "../../../core/vocabulary.ts";
import type { LoopInfo } from "../../../protocol/status.ts";
import { call } from "../data/api.ts";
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

export function LoopControls({ loop }: { loop: Pick<LoopInfo, "name" | "status" | "proposal"> }): VNode {
  const { name, status, proposal } = loop;
  // A complete main is reopened by running it.
  const [verb, label] = name === MAIN && status === "complete" ? PAUSE : SWITCHES[status];
  return (
    <div class="actions">
      {status === "running" ? (
        <AskButton
          label="Stop"
          look="danger"
          title={`Stop ${name}?`}
          detail="Its session is ended now, and the loop is paused until you resume it."
          confirm="Stop the loop"
          send={() => call("loop.stop", { name })}
        />
      ) : (
        !proposal && <ActionButton label="Run now" send={() => call("loop.run", { name })} />
      )}
      <ActionButton label={label} send={() => call(`loop.${verb}`, { name })} />
    </div>
  );
}
