import type { VNode } from "preact";
import { useId } from "preact/hooks";
import type { SettingField } from "../../../protocol/settings.ts";
import { Sentence } from "./text.tsx";

interface FieldProps
  extends Pick<SettingField, "label" | "value">,
    Partial<Pick<SettingField, "about" | "unset" | "kind">> {
  change(value: string): void;
}

/** A labelled box. The server judges what is typed, so it takes any text. */
export function Field({ label, about, unset, kind = "line", value, change }: FieldProps): VNode {
  const id = useId();
  const box = { id, value, placeholder: unset, "aria-describedby": `${id}-about` };
  return (
    <div class={`field field-${kind}`}>
      <label for={id}>{label}</label>
      {kind === "text" ? (
        <textarea {...box} rows={5} dir="auto" onInput={(event) => change(event.currentTarget.value)} />
      ) : (
        <input
          {...box}
          inputMode={kind === "number" ? "decimal" : "text"}
          autocapitalize="none"
          autocomplete="off"
          spellcheck={false}
          onInput={(event) => change(event.currentTarget.value)}
        />
      )}
      <p id={`${id}-about`} class="muted small">
        <Sentence text={about ?? ""} />
      </p>
    </div>
  );
}

/** What has been typed, by key. Only these are sent, so a field that wasn't touched keeps what it has by then. */
export type Typed = Record<string, string>;

export function Fields(props: { fields: SettingField[]; typed: Typed; change(typed: Typed): void }): VNode {
  const { fields, typed, change } = props;
  return (
    <>
      {fields.map(({ key, ...field }) => (
        <Field
          key={key}
          {...field}
          value={typed[key] ?? field.value}
          change={(value) => change({ ...typed, [key]: value })}
        />
      ))}
    </>
  );
}
