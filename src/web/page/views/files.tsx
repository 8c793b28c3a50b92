import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { CryoError } from "../../../core/errors.ts";
import { printable } from "../../../core/text.ts";
import type { DocumentName, DocumentText } from "../../../protocol/documents.ts";
import { type Address, linkTo, replaceAddress, useStored } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { AskButton, Button, toastAnswer, useAction } from "../parts/controls.tsx";
import { Choice, Loaded, Problem } from "../parts/layout.tsx";

const TITLES: [DocumentName, string][] = [
  ["plan", "Plan"],
  ["memory", "Memory"],
];

export function Files({ address }: { address: Address }): VNode {
  const { call } = useChamber();
  const name = address.id === "memory" ? "memory" : "plan";
  const query = useQuery(async () => (await call("document.read", { name })).data);
  return (
    <>
      <div class="toolbar">
        <Choice label="File" options={TITLES} value={name} choose={(next) => replaceAddress(linkTo("files", next))} />
        <code class="muted">{query.data?.path}</code>
      </div>
      <Loaded query={query}>{(latest) => <Editor name={name} latest={latest} refresh={query.refresh} />}</Loaded>
    </>
  );
}

interface Draft {
  text: string;
  /** The version that the person began with. */
  base: DocumentText;
}

interface EditorProps {
  name: DocumentName;
  latest: DocumentText;
  refresh(): void;
}

/** Follows the file until the person types. From then on their text stays, whatever happens to the file. */
function Editor({ name, latest, refresh }: EditorProps): VNode {
  const { call, status } = useChamber();
  const [stored, store] = useStored("sessionStorage", `draft of ${name} ${status.dir}`);
  const [file, setFile] = useState(latest);
  useEffect(() => setFile(latest), [latest.sha256]);
  // It is never swapped by itself, so the hash that goes with a save is that of what was read.
  const [theirs, setTheirs] = useState<DocumentText | null>(null);
  const [isBusy, run] = useAction();
  const field = useRef<HTMLTextAreaElement | null>(null);
  const draft: Draft | null = stored ? JSON.parse(stored) : null;
  const { text, base } = draft ?? { text: file.text, base: file };
  useEffect(() => {
    if (draft && !theirs && !isBusy && file.sha256 !== base.sha256) setTheirs(file);
  });

  function settle(now: DocumentText): void {
    setFile(now);
    setTheirs(null);
    store("");
    refresh();
  }
  async function save(): Promise<void> {
    // The button is about to be disabled, and the next keys would go to the page's shortcuts. A touch keyboard may stay shut.
    if (!matchMedia("(pointer: coarse)").matches) field.current?.focus();
    try {
      const answer = await call("document.write", { name, text, sha256: (theirs ?? base).sha256 });
      settle(answer.data);
      toastAnswer(answer);
    } catch (error) {
      if (!(error instanceof CryoError) || error.code !== "not_allowed") throw error;
      setTheirs((await call("document.read", { name })).data);
      throw new Error(`Nothing was saved, since ${file.path} has changed. Your text is kept.`);
    }
  }
  return (
    <>
      {theirs && (
        <Problem
          text={`${file.path} changed while you were editing. Copy what you want to keep of it into your text, then save.`}
        />
      )}
      <div class={theirs ? "editor pair" : "editor"}>
        <label>
          <span class={theirs ? "muted small" : "unseen"}>Your text</span>
          <textarea
            ref={field}
            dir="auto"
            spellcheck={false}
            placeholder="The file is empty."
            readOnly={isBusy}
            value={text}
            onInput={(event) => store(JSON.stringify({ text: event.currentTarget.value, base }))}
          />
        </label>
        {theirs && <Theirs text={theirs.text} before={base.text} />}
      </div>
      <div class="actions">
        {draft && (
          <AskButton
            label="Discard"
            title="Discard your changes?"
            detail={`${file.path} stays as it is.`}
            confirm="Discard them"
            send={async () => {
              settle(theirs && file.sha256 === base.sha256 ? theirs : file);
              return { message: "Your changes are discarded." };
            }}
          />
        )}
        <Button
          label={theirs ? "Replace it with my text" : "Save"}
          subject={theirs?.sha256}
          look="primary"
          isDisabled={!draft}
          isBusy={isBusy}
          press={() => run(save)}
        />
      </div>
    </>
  );
}

function Theirs({ text, before }: { text: string; before: string }): VNode {
  const [lines, oldLines] = [text.split("\n"), before.split("\n")];
  const [now, old] = [new Set(lines), new Set(oldLines)];
  const removed = oldLines.filter((line) => line.trim() && !now.has(line));
  return (
    <section aria-label="The file now">
      <span class="muted small">The file now, with its new lines marked</span>
      <div class="source">
        {lines.map((line, index) => (
          <p key={index}>{old.has(line) ? printable(line) : <mark>{printable(line)}</mark>}</p>
        ))}
        {removed.length > 0 && <p class="muted small">No longer in it:</p>}
        {removed.map((line, index) => (
          <p key={`removed ${index}`} class="muted">
            <del>{printable(line)}</del>
          </p>
        ))}
      </div>
    </section>
  );
}
