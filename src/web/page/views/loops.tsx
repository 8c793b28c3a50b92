import type { VNode } from "preact";
import { plural, printable } from "../../../core/text.ts";
import { type LoopStatus, MAIN } from "../../../core/vocabulary.ts";
import type { LoopInfo } from "../../../protocol/loops.ts";
import type { StepInfo } from "../../../protocol/proposals.ts";
import type { Status } from "../../../protocol/status.ts";
import { latestSessionLink, sessionLink } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { dayAndTime } from "../format.ts";
import { ActionButton, AskButton } from "../parts/controls.tsx";
import { Card, Empty, Facts, Icon, Loaded } from "../parts/layout.tsx";
import { CheckResult, CommandOutput } from "../parts/output.tsx";
import { Badge, Relative, Sentence, toneOf } from "../parts/text.tsx";

const ACTIONS: Record<LoopInfo["action"]["kind"], string> = {
  prompt: "Prompt",
  prompt_file: "Prompt file",
  run: "Command",
};

export function Loops(): VNode {
  const { status, call } = useChamber();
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
            hint="A loop runs a prompt or a command by the clock, or when files change. Add one under Settings, or with `cryo loop add`."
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
      <LoopControls loop={mainAsLoop(status)} />
      <Facts
        facts={[
          ["Waits for", condition?.text],
          ["Last check", condition?.check && <CheckResult check={condition.check} />],
          [
            "Jobs",
            jobs.map(({ id, command, started_at }) => `${id}: ${command} (${dayAndTime(started_at)})`).join("\n"),
          ],
          ["Last run", status.session > 0 && <a href={latestSessionLink(MAIN)}>Open its session</a>],
          ["Notes", notes.slice(-3).join("\n")],
        ]}
      />
    </article>
  );
}

function Loop({ loop }: { loop: LoopInfo }): VNode {
  const { name, status, schedule, action, reason, next_run, last_run, run_count, error_count, last_result } = loop;
  const hasNoRecord = last_result ? !last_result.ok && last_result.session === null : loop.consecutive_failures > 0;
  return (
    <article class="loop" aria-label={name}>
      <div>
        <h3>
          {name} <Badge state={status} />
          {loop.paused && status !== "paused" && <Badge state="paused" />}
          {loop.tripped && status !== "tripped" && <Badge state="tripped" />}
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
        {reason && status !== "paused" && status !== "complete" && (
          <p>
            <Sentence text={reason} />
          </p>
        )}
      </div>
      <LoopControls loop={loop} />
      <Facts
        facts={[
          [ACTIONS[action.kind], action.text.trim()],
          ["Last run", last_result && <LastResult result={last_result} />],
          ["Last error", hasNoRecord && loop.last_error && <CommandOutput text={loop.last_error} />],
          ["Last check", loop.check && <CheckResult check={loop.check} />],
        ]}
      />
    </article>
  );
}

function LastResult({ result: { ok, at, session, error } }: { result: NonNullable<LoopInfo["last_result"]> }): VNode {
  return (
    <>
      <p>
        <span class={`toned ${ok ? "tone-good" : "tone-bad"}`}>{ok ? "Passed" : "Failed"}</span> · {dayAndTime(at)}
        {session !== null && (
          <>
            {" · "}
            <a href={sessionLink(session)}>Session {session}</a>
          </>
        )}
      </p>
      {error && <p class="error-line">{printable(error)}</p>}
    </>
  );
}

/** A proposal's steps as the branches of a tree. The current one is a loop, and has a loop's controls. */
export function Steps({ steps }: { steps: StepInfo[] }): VNode {
  const { loops } = useChamber().status;
  return (
    <ol class="steps">
      {steps.map(({ title, validate, status, loop: name }, index) => {
        const loop = loops.find((candidate) => candidate.name === name);
        return (
          <li key={name} class={toneOf(status === "pending" ? "" : status)}>
            <span class="step-mark">
              {status === "done" || status === "failed" ? (
                <Icon name={status === "done" ? "check" : "cross"} />
              ) : (
                index + 1
              )}
            </span>
            <div>
              <p>
                {printable(title)}{" "}
                {status !== "pending" && <Badge state={status === "running" ? (loop?.status ?? status) : status} />}{" "}
                {status === "running" && loop?.paused && loop.status !== "paused" && (
                  <Badge state="paused" label="pauses after this" />
                )}
              </p>
              <p class="muted">
                {validate ? <code>{printable(validate)}</code> : "No check"}{" "}
                {loop?.reason && <Sentence text={loop.reason} />}{" "}
                {(["done", "failed", "stopped"].includes(status) || loop?.last_run) && (
                  <a href={latestSessionLink(name)}>Open its session</a>
                )}
              </p>
              {loop?.check && !loop.check.ok && <CheckResult check={loop.check} />}
            </div>
            {loop && <LoopControls loop={loop} />}
          </li>
        );
      })}
    </ol>
  );
}

type Control = [verb: "pause" | "resume" | "start", label: string];

const PAUSE: Control = ["pause", "Pause"];
const RESUME: Control = ["resume", "Resume"];
const SWITCHES: Record<LoopStatus, Control> = {
  idle: PAUSE,
  waiting: PAUSE,
  running: PAUSE,
  paused: RESUME,
  tripped: RESUME,
  complete: ["start", "Reopen"],
};

type Steered = Pick<LoopInfo, "name" | "status" | "proposal" | "paused" | "tripped">;

export function mainAsLoop({ main_status: status }: Status): Steered {
  return { name: MAIN, status, proposal: null, paused: status === "paused", tripped: status === "tripped" };
}

export function LoopControls({ loop }: { loop: Steered }): VNode {
  const { call } = useChamber();
  const { name, status, proposal, paused, tripped } = loop;
  // A complete main is reopened by running it.
  const [verb, label] = paused || tripped ? RESUME : name === MAIN && status === "complete" ? PAUSE : SWITCHES[status];
  return (
    <div class="actions">
      {status === "running" ? (
        <AskButton
          key="stop"
          label="Stop"
          look="danger"
          title={`Stop ${name}?`}
          detail="Its session is ended now, and the loop is paused until you resume it."
          confirm="Stop the loop"
          send={() => call("loop.stop", { name })}
        />
      ) : (
        !proposal && <ActionButton key="run" label="Run now" subject={name} send={() => call("loop.run", { name })} />
      )}
      <ActionButton key="switch" label={label} subject={name} send={() => call(`loop.${verb}`, { name })} />
    </div>
  );
}
