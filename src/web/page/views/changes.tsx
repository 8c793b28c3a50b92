import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../core/errors.ts";
import { diffsByFile, heldGroups, named, remarksOn, toggled } from "../../../core/file-change.ts";
import { plural, printable } from "../../../core/text.ts";
import { TextFinder } from "../../../core/text-finder.ts";
import type { FileChange, SessionDiff, UndoResult } from "../../../protocol/changes.ts";
import type { Success } from "../../../protocol/requests.ts";
import { sessionLink } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { useFirstMark } from "../data/scroll.ts";
import { AskButton } from "../parts/controls.tsx";
import { Card, Icon, Loaded, More, Problem } from "../parts/layout.tsx";
import { Badge, Marked, Sentence } from "../parts/text.tsx";

/** What a session did to the files, with the way to take that back. With `find`, it lists the files that have that in their name. */
export function Changes({ session, find = "" }: { session: number; find?: string }): VNode {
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
      <Loaded query={query}>{(data) => <Details diff={data.diff} hidesReason={isUndone} find={find} />}</Loaded>
    </Card>
  );
}

function Details(props: { diff: SessionDiff; hidesReason: boolean; find: string }): VNode {
  const { changes, left_out, unrestorable, branch, reason } = props.diff;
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
      {changes.length > 0 ? (
        <ChangeList diff={props.diff} find={props.find} />
      ) : (
        !reason && <p class="muted">No file was changed.</p>
      )}
      {remarksOn(changes, unrestorable).map((remark) => (
        <p key={remark} class="toned tone-warn">
          {remark}
        </p>
      ))}
      {left_out.length > 0 && <p class="muted small">Left out: {printable(left_out.join(", "))}</p>}
    </div>
  );
}

const PAGE = 1000;
const LISTED_FILES = 200;
const LOOKS: Record<string, string> = { "+": "plus", "-": "minus", "@": "hunk" };

/** Few enough to be opened all at once, each with a request. */
const OPENED_FILES = 3;

/** Each file opens by itself. A short diff is open from the start. */
function ChangeList({ diff: { session, changes, diff, is_cut }, find }: { diff: SessionDiff; find: string }): VNode {
  const parts = useMemo(() => diffsByFile(is_cut ? "" : diff), [diff]);
  const finder = new TextFinder(find);
  const listed = find ? changes.filter(({ path }) => finder.excerpt(path) !== null) : changes;
  const isOpen = (!is_cut && diff.split("\n", PAGE).length < PAGE) || (find !== "" && listed.length <= OPENED_FILES);
  const box = useFirstMark<HTMLDivElement>();
  return (
    <div ref={box}>
      <Listed changes={listed} look="changed-files">
        {(change) => (
          <ChangedFile session={session} file={change} part={parts.get(change.path)} isOpen={isOpen} find={find} />
        )}
      </Listed>
      {find && (
        <p class="muted small">
          Found in {listed.length} of {plural(changes.length, "file")}.{" "}
          <a href={sessionLink(session)}>Show the whole session</a>
        </p>
      )}
    </div>
  );
}

function Listed(props: { changes: FileChange[]; look: string; children(change: FileChange): VNode }): VNode {
  const { changes, look, children } = props;
  const [count, setCount] = useState(LISTED_FILES);
  return (
    <>
      <ul class={look}>
        {changes.slice(0, count).map((change) => (
          <li key={change.path}>{children(change)}</li>
        ))}
      </ul>
      {changes.length > count && (
        <More label={`Show more files (${changes.length - count})`} load={() => setCount(count * 3)} />
      )}
    </>
  );
}

interface FileProps {
  session: number;
  file: FileChange;
  /** Its diff, if the session's had it. */
  part: string | undefined;
  isOpen: boolean;
  find: string;
}

function ChangedFile({ session, file: { path, change }, part, isOpen: startsOpen, find }: FileProps): VNode {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details class="folded" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="chevron" />
        <Badge state={change} />{" "}
        <span>
          <Marked text={path} find={find} />
        </span>
      </summary>
      {isOpen && (part ? <Diff text={withoutNames(part)} /> : <FetchedDiff session={session} path={path} />)}
    </details>
  );
}

function FetchedDiff({ session, path }: { session: number; path: string }): VNode {
  const { call } = useChamber();
  const query = useQuery(() => call("diff", { number: session, paths: [path] }), []);
  return <Loaded query={query}>{({ data }) => <Diff text={withoutNames(data.diff)} />}</Loaded>;
}

/** A file's name stands above its diff already, and on a phone git's own heading would fill the screen. */
function withoutNames(diff: string): string {
  const start = diff.search(/^@@|$(?!.|\n)/m);
  return diff.slice(0, start).replace(/^(diff --git|index|---|\+\+\+) .*\n/gm, "") + diff.slice(start);
}

/** A unified diff, as git prints it. */
export function Diff({ text }: { text: string }): VNode {
  const [count, setCount] = useState(PAGE);
  const lines = printable(text).replace(/\n$/, "").split("\n");
  let isInHunk = false;
  function lookOf(line: string): string | undefined {
    isInHunk = line.startsWith("@@") || (isInHunk && !line.startsWith("diff "));
    return isInHunk ? LOOKS[line.charAt(0)] : line.startsWith("diff ") ? "file" : "muted";
  }
  return (
    <section class="diff" aria-label="Diff">
      {lines.slice(0, count).map((line, index) => (
        <p key={index} class={lookOf(line)}>
          {line}
        </p>
      ))}
      {lines.length > count && <More label="Show more of the diff" load={() => setCount(count * 3)} />}
    </section>
  );
}

interface Choice {
  paths?: string[];
  all?: boolean;
}

interface Preview extends Success<UndoResult> {
  choice: Choice;
  /** The first answer, whose files stay in their places as they are ticked. */
  listed: UndoResult;
}

/** Lists what it would do to the files as they are now, and asks. It does what it listed, or nothing. */
function UndoButton({ session, isRedo, done }: { session: number; isRedo: boolean; done(): void }): VNode {
  const { call } = useChamber();
  const [preview, setPreview] = useState<Preview | null>(null);
  const [refusal, setRefusal] = useState("");
  const [skips, setSkips] = useState(false);
  const [isLooking, setLooking] = useState(false);
  const looks = useRef(0);
  const what = { number: session, redo: isRedo };
  const verb = isRedo ? "Redo" : "Undo";

  async function look(choice: Choice, listed?: UndoResult): Promise<void> {
    looks.current += 1;
    const turn = looks.current;
    setLooking(true);
    const answer = await call("undo", { ...what, ...choice, skip_conflicts: true, preview: true }).catch(messageOf);
    if (turn !== looks.current) return;
    setLooking(false);
    setRefusal(typeof answer === "string" ? answer : "");
    setPreview(typeof answer === "string" ? null : { ...answer, choice, listed: listed ?? answer.data });
  }

  function open(): void {
    setPreview(null);
    setRefusal("");
    setSkips(false);
    void look({});
  }

  const { changes = [], conflicts = [], plan = null } = preview?.data ?? {};
  return (
    <AskButton
      label={verb}
      title={`${verb} session ${session}?`}
      detail={
        isRedo
          ? "The session's changes come back, and later edits are kept."
          : "The ticked files are reversed, and later edits are kept. Redo takes that back."
      }
      confirm={`${verb} the changes`}
      onOpen={open}
      isBlocked={!preview || isLooking || (conflicts.length > 0 && !skips) || (changes.length === 0 && !isRedo)}
      send={() => call("undo", { ...what, ...preview?.choice, skip_conflicts: skips, plan }).finally(done)}
    >
      {refusal && <Problem text={refusal} />}
      {!refusal && !preview && <p class="loading">Loading…</p>}
      {preview && <Files preview={preview} choose={(choice) => isLooking || look(choice, preview.listed)} />}
      {preview && conflicts.length > 0 && <Conflicts result={preview.data} skips={skips} setSkips={setSkips} />}
    </AskButton>
  );
}

function Files({ preview, choose }: { preview: Preview; choose(choice: Choice): void }): VNode {
  const { message, data, listed } = preview;
  const ticked = new Set(data.changes.map(({ path }) => path));
  const list = (changes: FileChange[]): VNode => (
    <Listed changes={changes} look="changes">
      {({ path, change }) => (
        <label class="tick">
          <input
            type="checkbox"
            checked={ticked.has(path)}
            onClick={(event) => {
              // The tick follows the answer, since a database's files go together.
              event.preventDefault();
              choose({ paths: toggled(data.changes, path) });
            }}
          />
          <Badge state={change} /> {printable(path)}
        </label>
      )}
    </Listed>
  );
  return (
    <>
      <p>
        <Sentence text={message} hasLinks={false} />
      </p>
      {list(listed.changes)}
      {heldGroups(listed.held).map(({ title, changes }) => (
        <div key={title}>
          <p class="toned tone-warn">{title}:</p>
          {list(changes)}
        </div>
      ))}
      {listed.held.length > 0 && (
        <button type="button" class="quiet" onClick={() => choose({ all: true })}>
          Tick all
        </button>
      )}
      {remarksOn([], listed.unrestorable).map((remark) => (
        <p key={remark} class="toned tone-warn">
          {remark}
        </p>
      ))}
    </>
  );
}

function Conflicts(props: { result: UndoResult; skips: boolean; setSkips(skips: boolean): void }): VNode {
  const { conflicts, conflicting_sessions: sessions } = props.result;
  const mend = sessions.length > 0 ? `Undo session ${sessions.join(" and ")} first` : "Take those edits back";
  return (
    <>
      <Problem text={`Later edits are in the way, in ${named(conflicts)}. ${mend}, or skip those files.`} />
      <label class="tick">
        <input
          type="checkbox"
          checked={props.skips}
          onChange={(event) => props.setSkips(event.currentTarget.checked)}
        />
        Skip them, and do the rest
      </label>
    </>
  );
}
