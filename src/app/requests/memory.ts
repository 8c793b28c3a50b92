import { readDocument, writeDocument } from "../../chamber/documents.ts";
import { notePersonsEdit, notePlanEdit, remember } from "../../chamber/remember.ts";
import { oneLine } from "../../core/text.ts";
import { dayOf } from "../../core/time/format.ts";
import type { DocumentName } from "../../protocol/documents.ts";
import type { Host } from "../host.ts";
import type { Handlers } from "./handler.ts";

export const HANDLERS: Handlers<"memory"> = {
  "document.read": (host, params) => {
    const data = readDocument(host.chamber.paths, pathOf(host, params.name));
    return { message: `Read ${data.path}.`, data };
  },

  "document.write": async (host, params) => {
    const { paths, zone } = host.chamber;
    const data = await writeDocument(paths, pathOf(host, params.name), params.text, params.sha256, (before) => {
      const note = params.name === "memory" ? notePersonsEdit : notePlanEdit;
      note(paths, before, params.text, dayOf(Date.now(), zone));
    });
    return { message: `Saved ${data.path}. The next session has it.`, data };
  },
  remember: async (host, params, session) => {
    const { paths, zone } = host.chamber;
    // The default settings might name another file than the chamber's do.
    const config = host.isDaemon ? host.chamber.config : host.chamber.requireSettings();
    const file = config.settings.memoryFile;
    const masked = host.chamber.secrets.maskKeys(params.text);
    const added = await remember(paths, file, masked, dayOf(Date.now(), zone), session === null);
    const done = added ? `Remembered in ${file}.` : `${file} already had that, and now ends with it.`;
    const warning = ` Part of it is the value of a secret, and was masked: "${oneLine(masked)}". If that is no secret, edit ${file}.`;
    return { message: masked === params.text ? done : done + warning, data: { file, added } };
  },
};

function pathOf({ chamber, isDaemon }: Host, document: DocumentName): string {
  if (document === "plan") return "plan.md";
  // The default settings might name another file than the chamber's do.
  return (isDaemon ? chamber.config : chamber.requireSettings()).settings.memoryFile;
}
