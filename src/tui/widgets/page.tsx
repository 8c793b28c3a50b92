/** @jsxImportSource react */
import type { Status } from "../../protocol/status.ts";
import { hang } from "../text.ts";
import { dim } from "../theme.ts";
import type { Control, Pane } from "../view.ts";
import { Lines } from "./lines.tsx";
import { Scroller } from "./scroller.ts";

/** A text to scroll through. */
export function page(lines: (status: Status, width: number) => string[], controls: Control[] = []): Pane {
  const scroller = new Scroller("start");
  return {
    render: (status, size) => <Lines lines={scroller.window(lines(status, size.width), size)} />,
    controls: () => [...controls, scroller.control()],
  };
}

/** Labelled values, without the empty ones. */
export function facts(pairs: [label: string, value: string | null | undefined | false][], width: number): string[] {
  const margin = Math.max(...pairs.map(([label]) => label.length)) + 2;
  return pairs.flatMap(([label, value]) => (value ? hang(dim(label.padEnd(margin)), value, width) : []));
}
