import * as v from "valibot";
import { readDocument, writeDocument } from "../../chamber/documents.ts";
import { notePersonsEdit, notePlanEdit } from "../../chamber/remember.ts";
import { dayOf } from "../../core/time/format.ts";
import { DOCUMENTS, type DocumentName } from "../../protocol/documents.ts";
import type { Host } from "../host.ts";
import { type Handlers, handler, type Rules, text } from "./handler.ts";

const RULES: Rules = { from: "person", needs: "nothing" };
const name = v.picklist(DOCUMENTS, '"plan" or "memory"');

export const HANDLERS: Handlers<"document.read" | "document.write"> = {
  "document.read": handler("document.read", RULES, { name }, (host, params) => {
    const data = readDocument(host.chamber.paths, pathOf(host, params.name));
    return { message: `Read ${data.path}.`, data };
  }),

  "document.write": handler(
    "document.write",
    RULES,
    { name, text: v.string("text"), sha256: text },
    async (host, params) => {
      const { paths, zone } = host.chamber;
      const data = await writeDocument(paths, pathOf(host, params.name), params.text, params.sha256, (before) => {
        const note = params.name === "memory" ? notePersonsEdit : notePlanEdit;
        note(paths, before, params.text, dayOf(Date.now(), zone));
      });
      return { message: `Saved ${data.path}. The next session has it.`, data };
    },
  ),
};

function pathOf({ chamber, isDaemon }: Host, document: DocumentName): string {
  if (document === "plan") return "plan.md";
  // The default settings might name another file than the chamber's do.
  return (isDaemon ? chamber.config : chamber.requireSettings()).settings.memoryFile;
}
