import type { ComponentChildren, VNode } from "preact";

export function Card(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

/** One figure, with a line about it. */
export function Tile(props: { label: string; value: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <section class="tile" aria-label={props.label}>
      <h2>{props.label}</h2>
      <strong>{props.value}</strong>
      <div class="muted">{props.children}</div>
    </section>
  );
}

interface ChoiceProps<Value> {
  label: string;
  options: [value: Value, label: string][];
  value: Value;
  choose(value: Value): void;
}

export function Choice<Value>({ label, options, value, choose }: ChoiceProps<Value>): VNode {
  return (
    <fieldset class="choice" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={text} type="button" aria-pressed={option === value} onClick={() => choose(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}
