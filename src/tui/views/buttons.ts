import type { Success } from "../../protocol/requests.ts";
import type { Button } from "../../protocol/status.ts";
import { pressButton } from "../../protocol/views.ts";
import type { Ui } from "../ui.ts";
import { action, type Control, control } from "../view.ts";

/** A button as a key, which asks before it acts. */
export function buttonControl(ui: Ui, button: Button, named: string = button.label.toLowerCase()): Control {
  const { name, question, form, params } = button;
  const send = (text?: string): Promise<Success> => pressButton(ui.store.call, button, text);
  return form
    ? control(name.charAt(0), named, () => ui.prompt(question, send, !form.required))
    : action(name.charAt(0), named, JSON.stringify(params), () => ui.confirm(question, send));
}
