const NEWLINE = 0x0a;

/** Cuts a byte stream into lines. One that grows past `maxBytes` is reported once, as null, and the rest of it is dropped. */
export function lineSplitter(maxBytes: number): (chunk: Buffer) => (string | null)[] {
  let pieces: Buffer[] = [];
  let length = 0;
  return (chunk) => {
    const lines: (string | null)[] = [];
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      if (length <= maxBytes && length + end - start > maxBytes) lines.push(null);
      length += end - start;
      if (length <= maxBytes) pieces.push(chunk.subarray(start, end));
      if (newline < 0) break;
      if (length <= maxBytes) lines.push(Buffer.concat(pieces).toString());
      [pieces, length, start] = [[], 0, end + 1];
    }
    return lines;
  };
}
