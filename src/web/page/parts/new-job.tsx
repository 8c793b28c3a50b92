import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import type { Accepted } from "../../../protocol/requests.ts";
import type { NewJob as Job, JobChoices } from "../../../protocol/settings.ts";
import { fetchWithToken, NO_ANSWER, post } from "../data/api.ts";
import { AskButton } from "./controls.tsx";
import { Field } from "./fields.tsx";
import { Problem } from "./layout.tsx";

const BLANK = { name: "", plan: "", example: "", start: true };
const UNREACHED: JobChoices = { folder: null, problem: NO_ANSWER, examples: [] };

/** Makes a chamber, from the page for all. */
export function NewJob({ changed }: { changed(): void }): VNode {
  const [choices, setChoices] = useState<JobChoices | null>(null);
  const [draft, setDraft] = useState(BLANK);
  const id = useId();
  const { name, plan, example, start } = draft;
  async function look(): Promise<void> {
    const response = await fetchWithToken("/api/new").catch(() => null);
    setChoices(response?.ok ? await response.json() : UNREACHED);
  }
  async function send(): Promise<Accepted> {
    const job: Job = { name, plan: example ? null : plan, example: example || null, start };
    const answer = await post("/api/chambers", { body: JSON.stringify(job) }).finally(changed);
    setDraft(BLANK);
    return answer;
  }
  return (
    <AskButton
      label="New job"
      title="A new job"
      detail={choices?.folder ? `It gets a folder in ${choices.folder}.` : ""}
      confirm="Make it"
      isBlocked={!choices?.folder}
      onOpen={look}
      send={send}
    >
      {choices?.problem && <Problem text={choices.problem} />}
      {choices?.folder && (
        <>
          <Field label="Name" value={name} change={(value) => setDraft({ ...draft, name: value })} />
          <div class="field">
            <label for={id}>Begin with</label>
            <select
              id={id}
              value={example}
              onChange={(event) => setDraft({ ...draft, example: event.currentTarget.value })}
            >
              <option value="">A plan of my own</option>
              {choices.examples.map((one) => (
                <option key={one.name} value={one.name}>
                  The example {one.name}
                </option>
              ))}
            </select>
            <p class="muted small">{choices.examples.find((one) => one.name === example)?.intro}</p>
          </div>
          {!example && (
            <Field
              label="Plan"
              kind="text"
              about="What should be true when the job is done? What must the agent ask you first?"
              value={plan}
              change={(value) => setDraft({ ...draft, plan: value })}
            />
          )}
          <label class="tick">
            <input type="checkbox" checked={start} onChange={() => setDraft({ ...draft, start: !start })} />
            Start it now
          </label>
        </>
      )}
    </AskButton>
  );
}
