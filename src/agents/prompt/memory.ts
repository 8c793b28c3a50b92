import { CONDENSE_BYTES, type MemoryText, WHOLE_BYTES } from "../../core/memory-text.ts";
import { oneLine } from "../../core/text.ts";
import { clipBytes, section } from "./text.ts";

const END_BYTES = WHOLE_BYTES / 2;

/** It has no tag of the session's, so that it stays in the vendor's cache for as long as the file is unchanged. */
export function memorySection({ path, text, problem }: MemoryText, canEdit: boolean): string {
  const how = canEdit
    ? "Add to it with `cryo-agent remember`, and edit out what no longer holds."
    : "Add to it with `cryo-agent remember`.";
  const intro = `${path} is in every prompt. Standing orders, decisions and where the job stands belong there, and its orders hold. ${how}`;
  if (problem !== null)
    return section("Memory", [`It can't be read, and the user has been told: ${clipBytes(oneLine(problem), 1000)}`]);
  if (text === "") return section("Memory", [`${intro} It is empty so far.`]);
  const bytes = Buffer.from(text);
  const isCut = bytes.length > WHOLE_BYTES;
  return section("Memory", [
    intro,
    `<memory>\n${(isCut ? ends(bytes) : text).replaceAll("</memory", "<?memory")}\n</memory>`,
    isCut && `It is over 48 KiB, so its middle is left out here. Read all of it in ${path}.`,
    bytes.length > CONDENSE_BYTES &&
      canEdit &&
      "Condense the file to under 16 KiB in this session. Keep every standing order word for word, and drop what is done or out of date.",
  ]);
}

/** Cut at line breaks where there are any near, since half an order may say the opposite of the whole. */
function ends(bytes: Buffer): string {
  const start = bytes.toString("utf8", 0, END_BYTES).replace(/\n[^\n]{0,2000}$|\ufffd$/, "");
  const end = bytes.toString("utf8", bytes.length - END_BYTES).replace(/^[^\n]{0,2000}\n|^\ufffd+/, "");
  return `${start}\n[…]\n${end}`;
}
