import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { plural, printable } from "../../../core/text.ts";
import type { FileChange } from "../../../protocol/changes.ts";
import { More } from "../parts/layout.tsx";
import { Badge } from "../parts/text.tsx";

const PAGE = 1000;
const LISTED_FILES = 200;
const LOOKS: Record<string, string> = { "+": "plus", "-": "minus", "@": "hunk" };

export function ChangeList({ changes }: { changes: FileChange[] }): VNode {
  return (
    <ul class="changes">
      {changes.slice(0, LISTED_FILES).map(({ path, change }) => (
        <li key={path}>
          <Badge state={change} /> {printable(path)}
        </li>
      ))}
      {changes.length > LISTED_FILES && <li class="muted">and {plural(changes.length - LISTED_FILES, "more file")}</li>}
    </ul>
  );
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
