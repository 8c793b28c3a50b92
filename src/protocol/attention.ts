import { escapeLine } from "../core/text.ts";
import type { Call, Success } from "./requests.ts";
import type { Attention, Button } from "./status.ts";

export function buttonsOf({ actions = [] }: Attention): Button[] {
  return actions.filter((action) => "cmd" in action);
}

/** `text` is what was typed into the button's form. */
export function pressButton(call: Call, { cmd, params, form }: Button, text?: string): Promise<Success> {
  return call(cmd as "ping", { ...params, ...(form && { [form.param]: text }) });
}

/** What to show a person: a denied call that became a request is shown as that request alone, until it is decided. */
export function withoutRepeats(attention: Attention[]): Attention[] {
  return attention.filter(({ kind, id }) => kind !== "denied" || id === undefined);
}

export function exhibitLine({ label, text }: { label: string; text: string }): string {
  return escapeLine(`${label}: ${text}`);
}
