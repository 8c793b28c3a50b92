import type { VNode } from "preact";
import { progressLine } from "../../../core/record-text.ts";
import { printable } from "../../../core/text.ts";
import type { Progress } from "../../../core/vocabulary.ts";

/** How far a job is, with a bar where that is a count. */
export function HowFar({ progress }: { progress: Progress }): VNode {
  const { done, of } = progress;
  return (
    <div class="how-far">
      <p dir="auto">{printable(progressLine(progress))}</p>
      {of !== null && <progress aria-label="Progress" value={done ?? 0} max={of} />}
    </div>
  );
}
