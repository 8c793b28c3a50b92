import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../../../core/text.ts";
import type { Accepted } from "../../../protocol/requests.ts";
import type { SettingField, SettingsForm } from "../../../protocol/settings.ts";
import type { GrantInfo } from "../../../protocol/tools.ts";
import { useChamber, useKept } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { ActionButton, AskButton, Button, toastAnswer, useAction } from "../parts/controls.tsx";
import { Field, Fields, type Typed } from "../parts/fields.tsx";
import { Card, Loaded, Problem } from "../parts/layout.tsx";

export function Settings(): VNode {
  const { call } = useChamber();
  const form = useQuery(async () => (await call("settings.show")).data);
  const grants = useQuery(async () => (await call("tool.grants")).data);
  return (
    <>
      <Loaded query={form}>
        {(data) => (
          <>
            {data.groups.map((group) => (
              <Group key={group.title} {...group} changed={form.refresh} />
            ))}
            <Loops form={data} changed={form.refresh} />
          </>
        )}
      </Loaded>
      <Loaded query={grants}>{(data) => <Grants grants={data} changed={grants.refresh} />}</Loaded>
    </>
  );
}

function Group({ title, fields, changed }: { title: string; fields: SettingField[]; changed(): void }): VNode {
  const { call } = useChamber();
  const draft = useKept(`settings ${title}`, { typed: {} as Typed });
  const [error, setError] = useState("");
  const [, redraw] = useState({});
  const [isBusy, run] = useAction(setError);
  function type(typed: Typed): void {
    draft.typed = typed;
    redraw({});
  }
  function save(event: Event): void {
    event.preventDefault();
    run(async () => {
      const sent = draft.typed;
      const answer = await call("settings.set", { values: sent });
      setError("");
      // What was typed while it was being saved stays.
      type(Object.fromEntries(Object.entries(draft.typed).filter(([key, value]) => value !== sent[key])));
      changed();
      toastAnswer(answer);
    });
  }
  return (
    <Card title={title}>
      <form class="fields" onSubmit={save}>
        <Fields fields={fields} typed={draft.typed} change={type} />
        {error && <Problem text={error} />}
        <div class="actions">
          <Button label="Save" look="primary" isDisabled={Object.keys(draft.typed).length === 0} isBusy={isBusy} />
        </div>
      </form>
    </Card>
  );
}

function Loops({ form, changed }: { form: SettingsForm; changed(): void }): VNode {
  const { call, status } = useChamber();
  return (
    <Card title="Loops" aside={<LoopForm name={null} fields={form.new_loop} changed={changed} />}>
      {form.loops.length === 0 && <p class="muted">A loop gives the agent a prompt by the clock.</p>}
      <ul class="entries">
        {form.loops.map(({ name, fields }) => (
          <li key={name} aria-label={name}>
            <div>
              <strong>{name}</strong>
              <p class="muted small">
                {fields
                  ? printable(status.loops.find((loop) => loop.name === name)?.schedule ?? "")
                  : `It has more than a prompt and a schedule, so change it in loops/${name}.toml.`}
              </p>
            </div>
            {fields && (
              <>
                <LoopForm name={name} fields={fields} changed={changed} />
                <AskButton
                  label="Remove"
                  look="danger"
                  title={`Remove the loop ${name}?`}
                  detail="Its file is deleted. Its history stays."
                  confirm="Remove it"
                  send={() => call("loop.delete", { name }).finally(changed)}
                />
              </>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}

/** With no name, it adds a loop. */
function LoopForm({ name, fields, changed }: { name: string | null; fields: SettingField[]; changed(): void }): VNode {
  const { call } = useChamber();
  const [newName, setNewName] = useState("");
  const [typed, setTyped] = useState<Typed>({});
  async function send(): Promise<Accepted> {
    if (name === null && !newName.trim()) throw new Error("Name can't be empty.");
    const answer = await call("loop.save", { name: name ?? newName.trim(), values: typed, is_new: name === null });
    setNewName("");
    setTyped({});
    changed();
    return answer;
  }
  return (
    <AskButton
      label={name === null ? "Add a loop" : "Change"}
      title={name === null ? "A new loop" : `The loop ${name}`}
      detail="With no schedule, it runs only when you ask."
      confirm="Save the loop"
      send={send}
    >
      {name === null && <Field label="Name" value={newName} change={setNewName} />}
      <Fields fields={fields} typed={typed} change={setTyped} />
    </AskButton>
  );
}

function Grants({ grants, changed }: { grants: GrantInfo[]; changed(): void }): VNode {
  const { call } = useChamber();
  return (
    <Card title="Grants">
      {grants.length === 0 && <p class="muted">Nothing is granted. What you allow the agent is listed here.</p>}
      <ul class="entries">
        {grants.map(({ id, rule, once_for }) => (
          <li key={id} aria-label={id}>
            <div>
              <code class="verbatim">{printable(rule)}</code>
              <p class="muted small">
                {id} · {once_for === null ? "for every session" : `for the next session of ${once_for}`}
              </p>
            </div>
            <ActionButton
              label="Revoke"
              look="danger"
              subject={rule}
              send={() => call("tool.revoke", { request: id }).finally(changed)}
            />
          </li>
        ))}
      </ul>
    </Card>
  );
}
