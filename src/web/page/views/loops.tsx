import type { VNode } from "preact";
import { plural, printable } from "../../../core/text.ts";
import { MAIN } from "../../../core/vocabulary.ts";
import type { CheckInfo, LoopInfo, Status } from "../../../protocol/status.ts";
import { call } from "../data/api.ts";
import { useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { dayAndTime } from "../format.ts";
import { Card } from "../parts/card.tsx";
import { LoopControls } from "../parts/loop-controls.tsx";
import { Facts } from "../parts/session.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Steps } from "../parts/steps.tsx";
import { Badge, Relative, Sentence } from "../parts/text.tsx";

const ACTIONS: Record<LoopInfo["action"]["kind"], string> = {
  prompt: "Prompt",
  prompt_file: "Prompt file",
  run: "Command",
};

export function Loops(): VNode {
  const { status } = useChamber();
  const declared = status.loops.filter(({ proposal }) => proposal === null);
  const proposals = useQuery(() => call("proposal.list"));
  return (
    <>
      <Card title="Loops">
        <Main status={status} />
        {declared.map((loop) => (
          <Loop key={loop.name} loop={loop} />
        ))}
        {declared.length === 0 && (
          <Empty
            icon="loops"
            title="No other loops"
            hint="A loop runs a prompt or a command by the clock, or when files change. `cryo loop add` makes one."
          />
        )}
      </Card>
      <Loaded query={proposals}>
        {({ data }) =>
          data
            .filter((proposal) => proposal.status === "approved")
            .map(({ id, title, steps }) => (
              <Card key={id} title={`Proposal ${id}: ${printable(title)}`} aside={<Badge state="approved" />}>
                <Steps steps={steps} />
              </Card>
            ))
        }
      </Loaded>
    </>
  );
}

function Main({ status }: { status: Status }): VNode {
  const { next_wake, condition, jobs, notes, main_status: state } = status;
  return (
    <article class="loop" aria-label={MAIN}>
      <div>
        <h3>
          {MAIN} <Badge state={state} />
        </h3>
        <p class="muted">
          follows the plan and reads the inbox
          {next_wake && (
            <>
              {" "}
              · next run <Relative time={next_wake} whenPast="due" />
            </>
          )}
        </p>
      </div>
      <LoopControls loop={{ name: MAIN, status: state, proposal: null }} />
      <Facts
        facts={[
          ["Waits for", condition?.text],
          ["Last check", describeCheck(condition?.check ?? null)],
          [
            "Jobs",
            jobs.map(({ id, command, started_at }) => `${id}: ${command} (${dayAndTime(started_at)})`).join("\n"),
          ],
          ["Notes", notes.slice(-3).join("\n")],
        ]}
      />
    </article>
  );
}

function Loop({ loop }: { loop: LoopInfo }): VNode {
  const { name, status, schedule, action, reason, next_run, last_run, run_count, error_count } = loop;
  return (
    <article class="loop" aria-label={name}>
      <div>
        <h3>
          {name} <Badge state={status} />
        </h3>
        <p class="muted">
          {printable(schedule)}
          {next_run && (
            <>
              {" "}
              · next run <Relative time={next_run} whenPast="due" />
            </>
          )}
          {last_run && (
            <>
              {" "}
              · last <Relative time={last_run} />
            </>
          )}
          {` · ${plural(run_count, "run")}${error_count > 0 ? `, ${error_count} failed` : ""}`}
        </p>
        {reason && (status === "waiting" || status === "running") && (
          <p>
            <Sentence text={reason} />
          </p>
        )}
      </div>
      <LoopControls loop={loop} />
      <Facts
        facts={[
          [ACTIONS[action.kind], action.text.trim()],
          ["Last error", loop.consecutive_failures > 0 ? loop.last_error?.trim() : null],
          ["Last check", describeCheck(loop.check)],
        ]}
      />
    </article>
  );
}

function describeCheck(check: CheckInfo | null): string | null {
  return check && `${check.ok ? "Passed" : "Did not pass"} (${dayAndTime(check.at)})\n${check.output}`.trim();
}
