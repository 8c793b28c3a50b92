import { escapeLine, printable } from "../../core/text.ts";
import type { Status } from "../../protocol/status.ts";
import { wrap } from "../text.ts";
import type { Ui } from "../ui.ts";
import { action, type Control, control } from "../view.ts";

/** Letter for letter, without the command to type. */
export function requestLines(text: string, width: number): string[] {
  return wrap(printable(text.replace(/\n[^\n]*$/, "")), width);
}

/** The keys decide the oldest request, and name it. */
export function requestControls(ui: Ui, { attention }: Status): Control[] {
  const { id: request, rule = "" } = attention.find(({ kind }) => kind === "permission") ?? {};
  const denial = attention.find((item) => item.denial)?.denial;
  const dismiss = (id: string): void => ui.confirm(`Dismiss ${id}?`, () => ui.store.call("tool.deny", { request: id }));
  if (request === undefined) return denial ? [control("d", `dismiss ${denial}`, () => dismiss(denial))] : [];
  const allow = (once: boolean): void =>
    ui.confirm(`Allow ${request}${once ? " once" : ""}: ${escapeLine(rule)}?`, () =>
      ui.store.call("tool.allow", { request, rule, once }),
    );
  const deny = (): void =>
    ui.prompt(
      `Deny ${request}: ${escapeLine(rule)}. Why (optional)?`,
      (reason) => ui.store.call("tool.deny", { request, reason }),
      true,
    );
  return [
    action("a", `allow ${request}`, rule, () => allow(false)),
    action("o", "allow once", `${request} ${rule}`, () => allow(true)),
    control("d", "deny", deny),
  ];
}
