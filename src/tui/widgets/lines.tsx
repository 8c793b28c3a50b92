/** @jsxImportSource react */
import { Box, Text } from "ink";
import type { ReactNode } from "react";
import type { Size } from "../terminal.ts";
import { wrap } from "../text.ts";
import { bold, dim } from "../theme.ts";

/** What a panel's border and padding take up. */
export const PANEL: Size = { width: 4, height: 2 };

/** One row each. Ink remembers the size of every text that it has seen, so rows that repeat are cheaper than blocks. */
export function Lines({ lines, height }: { lines: string[]; height?: number }): ReactNode {
  return (
    <Box flexDirection="column" flexShrink={0} height={height}>
      {lines.map((line, row) => (
        <Text key={row} wrap="truncate-end">
          {line || " "}
        </Text>
      ))}
    </Box>
  );
}

export function Panel({ lines, colour }: { lines: string[]; colour?: "yellow" }): ReactNode {
  return (
    <Box
      flexDirection="column"
      flexShrink={0}
      paddingX={1}
      borderStyle="round"
      borderColor={colour}
      borderDimColor={!colour}
    >
      <Lines lines={lines} />
    </Box>
  );
}

/** For a view with nothing in it: what would be here, and how to get some. */
export function Empty({ title, advice, size }: { title: string; advice: string; size: Size }): ReactNode {
  return (
    <Box height={size.height} flexShrink={0} alignItems="center" justifyContent="center">
      <Lines lines={[bold(title), ...wrap(dim(advice), Math.min(size.width, 56))].slice(0, size.height)} />
    </Box>
  );
}
