import type { VNode } from "preact";
import { remarksOn } from "../../../core/file-change.ts";
import { printable } from "../../../core/text.ts";
import type { SessionDiff } from "../../../protocol/changes.ts";
import { useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { Card, Loaded } from "../parts/layout.tsx";
import { Sentence } from "../parts/text.tsx";
import { ChangeList, Diff } from "./diff.tsx";
import { UndoButton } from "./undo.tsx";

/** What a session did to the files, with the way to take that back. */
export function Changes({ session }: { session: number }): VNode {
  const { call, status } = useChamber();
  const query = useQuery(async () => {
    const { data: diff } = await call("diff", { number: session });
    // It is refused when this session has not been undone.
    const redo =
      diff.changes.length > 0 && (await call("undo", { number: session, redo: true, preview: true }).catch(() => null));
    return { diff, isUndone: Boolean(redo) };
  }, [status.phase === "running"]);
  const { diff, isUndone = false } = query.data ?? {};
  // Two buttons, each of one direction, so that an open dialog never turns into the other.
  const buttons = (
    <div class="actions">
      {diff?.can_undo && <UndoButton key="undo" session={session} isRedo={false} done={query.refresh} />}
      {isUndone && <UndoButton key="redo" session={session} isRedo={true} done={query.refresh} />}
    </div>
  );
  return (
    <Card title="Changed files" aside={buttons}>
      {isUndone && (
        <p class="toned tone-warn">{diff?.can_undo ? "Some of these" : "These"} changes have been undone.</p>
      )}
      <Loaded query={query}>{(data) => <Details diff={data.diff} hidesReason={isUndone} />}</Loaded>
    </Card>
  );
}

function Details(props: { diff: SessionDiff; hidesReason: boolean }): VNode {
  const { changes, diff, left_out, unrestorable, branch, reason } = props.diff;
  return (
    <div class="stack">
      {branch && (
        <p class="muted">
          On the branch <code>{printable(branch)}</code>
        </p>
      )}
      {reason && !props.hidesReason && (
        <p class="muted">
          <Sentence text={reason} />
        </p>
      )}
      {changes.length > 0 ? <ChangeList changes={changes} /> : !reason && <p class="muted">No file was changed.</p>}
      {remarksOn(changes, unrestorable).map((remark) => (
        <p key={remark} class="toned tone-warn">
          {remark}
        </p>
      ))}
      {diff && <Diff text={diff} />}
      {left_out.length > 0 && <p class="muted small">Left out: {printable(left_out.join(", "))}</p>}
    </div>
  );
}
