import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ownerOf } from "../../../core/record-text.ts";
import { clip, oneLine, printable } from "../../../core/text.ts";
import { MAIN, type OutputItem } from "../../../core/vocabulary.ts";
import type { CheckInfo } from "../../../protocol/loops.ts";
import type { RunningSession } from "../../../protocol/status.ts";
import { sessionLink } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { isAtEnd, useTail } from "../data/scroll.ts";
import { dayAndTime } from "../format.ts";
import { AskButton } from "./controls.tsx";
import { More } from "./layout.tsx";
import { Marked, Relative } from "./text.tsx";

/** One item of a transcript. A tool's call or result is folded to a line, unless it holds the text to `find`. */
export function Output({ item, find = "" }: { item: OutputItem; find?: string }): VNode {
  const text = <Marked text={item.text} find={find} />;
  if (item.kind === "text") return <p class="verbatim">{text}</p>;
  const hasFailed = item.kind === "tool_result" && item.failed;
  return (
    <details class={hasFailed ? "tool toned tone-bad" : `tool ${item.kind}`} open={find !== "" || undefined}>
      <summary>
        <b>{item.kind === "tool_call" ? <Marked text={item.name} find={find} /> : hasFailed ? "↳ failed" : "↳"}</b>{" "}
        {oneLine(printable(clip(item.text, 300))) || "(nothing)"}
      </summary>
      <pre>{text}</pre>
      {item.kind === "tool_call" && item.input && (
        <pre>
          <Marked text={item.input} find={find} />
        </pre>
      )}
    </details>
  );
}

/** Scrolled to its end, which is where a command says what went wrong. */
export function CommandOutput({ text, find = "" }: { text: string; find?: string }): VNode {
  const box = useTail(null);
  return (
    <section class="command-output" ref={box}>
      <pre>
        <Marked text={text.trimEnd() || "(no output)"} find={find} />
      </pre>
    </section>
  );
}

/** The latest result of a check that is still being tried. */
export function CheckResult({ check: { ok, at, output } }: { check: CheckInfo }): VNode {
  return (
    <>
      <p class="small">
        <span class={`toned ${ok ? "tone-good" : "tone-bad"}`}>{ok ? "Passed" : "Did not pass"}</span> ·{" "}
        {dayAndTime(at)}
      </p>
      {output.trim() && <CommandOutput text={output} />}
    </>
  );
}

/** A running session's output and tool calls, as they come. While the reader is scrolled up, they hold still. */
export function LiveSession({ running }: { running: RunningSession }): VNode {
  const { output } = useChamber();
  const box = useTail(null);
  const { session, loop, started_at } = running;
  const newest = output[session] ?? [];
  const [held, hold] = useState<typeof newest | null>(null);
  const items = held ?? newest;
  return (
    <section class="live tone-busy" aria-label="Running session">
      <header>
        <i class="dot" />
        <p>
          <strong>
            <a href={sessionLink(session)}>Session {session}</a>
            {loop !== MAIN && ` of ${printable(ownerOf(running))}`}
          </strong>{" "}
          <span class="muted">
            started <Relative time={started_at} />
          </span>
        </p>
        <CancelSession session={session} isOfTask={running.task !== undefined} />
      </header>
      <section class="output" ref={box} onScroll={(event) => hold(isAtEnd(event.currentTarget) ? null : items)}>
        {items.length === 0 && <p class="muted">No output yet.</p>}
        {items.map((item) => (
          <Output key={item.number} item={item} />
        ))}
      </section>
      {held && <More label="Go to the newest" load={() => box.current?.scrollTo(0, box.current.scrollHeight)} />}
    </section>
  );
}

export function CancelSession({ session, isOfTask }: { session: number; isOfTask: boolean }): VNode {
  const { call } = useChamber();
  return (
    <AskButton
      key={session}
      label="Cancel"
      look="danger"
      title={`Cancel session ${session}?`}
      detail={
        isOfTask
          ? "The agent is ended now. Its task keeps its work, and waits for you."
          : "The agent is ended now, and the mail that you sent it from here is archived. Other mail goes to the next session. Nothing is paused."
      }
      confirm="Cancel the session"
      send={() => call("session.cancel", { seen: session })}
    />
  );
}
