import type { VNode } from "preact";
import { MAIN } from "../../../core/vocabulary.ts";
import { sessionLink } from "../data/address.ts";
import { useChamber } from "../data/live.ts";
import { useTail } from "../data/scroll.ts";
import { AskButton } from "./actions.tsx";
import { Output } from "./output.tsx";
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
            <a href={sessionLink(session)}>Session {session}</a>
            {loop !== MAIN && ` of ${loop}`}
          </strong>{" "}
          <span class="muted">
            started <Relative time={started_at} />
          </span>
        </p>
        <CancelSession session={session} />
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

export function CancelSession({ session }: { session: number }): VNode {
  const { call } = useChamber();
  return (
    <AskButton
      key={session}
      label="Cancel"
      look="danger"
      title={`Cancel session ${session}?`}
      detail="The agent is ended now, and the mail that you sent it from here is archived. Other mail goes to the next session. Nothing is paused."
      confirm="Cancel the session"
      send={() => call("session.cancel", { seen: session })}
    />
  );
}
