import type { VNode } from "preact";
import { clip, oneLine, printable } from "../../../core/text.ts";
import { MAIN, type OutputItem } from "../../../core/vocabulary.ts";
import { call } from "../data/api.ts";
import { useTail } from "../data/hooks.ts";
import { useChamber } from "../data/live.ts";
import { AskButton } from "./actions.tsx";
import { Relative } from "./text.tsx";

/** The running session's output and tool calls, as they come. */
export function LiveSession(): VNode | null {
  const { status, output } = useChamber();
  const box = useTail(null);
  if (!status.current) return null;
  const { session, loop, started_at } = status.current;
  const items = output.session === session ? output.items : [];
  return (
    <section class="live tone-busy" aria-label="Running session">
      <header>
        <i class="dot" />
        <p>
          <strong>
            Session {session}
            {loop !== MAIN && ` of ${loop}`}
          </strong>{" "}
          <span class="muted">
            started <Relative time={started_at} />
          </span>
        </p>
        <AskButton
          key={session}
          label="Cancel"
          look="danger"
          title={`Cancel session ${session}?`}
          detail="The agent is ended now, and the mail that it was given is archived. Nothing is paused."
          confirm="Cancel the session"
          send={() => call("session.cancel")}
        />
      </header>
      <section class="output" ref={box}>
        {items.length === 0 && <p class="muted">No output yet.</p>}
        {items.map((item) => (
          <Output key={item.number} item={item} />
        ))}
      </section>
    </section>
  );
}

function Output({ item }: { item: OutputItem }): VNode {
  const text = printable(item.text);
  if (item.kind === "text") return <p class="verbatim">{text}</p>;
  return (
    <details class={item.kind === "tool_result" && item.failed ? "tool toned tone-bad" : `tool ${item.kind}`}>
      <summary>
        <b>{item.kind === "tool_call" ? printable(item.name) : item.failed ? "↳ failed" : "↳"}</b>{" "}
        {oneLine(clip(text, 300)) || "(nothing)"}
      </summary>
      <pre>{text}</pre>
    </details>
  );
}
