import type { VNode } from "preact";
import { costOf } from "../../../core/cost.ts";
import { TASK_HEADINGS } from "../../../core/record-text.ts";
import { clip, oneLine, plural, printable } from "../../../core/text.ts";
import type { TaskStatus } from "../../../core/vocabulary.ts";
import type { TaskDetails, TaskInfo } from "../../../protocol/tasks.ts";
import { awaitsApproval, ROUND_TITLES, taskButtons } from "../../../protocol/views.ts";
import { withControlNames } from "../commands.ts";
import { type Address, linkTo, sessionLink } from "../data/browser.ts";
import { useChamber, useKeptState } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { Offered } from "../parts/attention.tsx";
import { AskButton } from "../parts/controls.tsx";
import { Card, Empty, Facts, Loaded, More } from "../parts/layout.tsx";
import { CommandOutput, LiveSession } from "../parts/output.tsx";
import { Badge, Sentence, toneOf } from "../parts/text.tsx";
import { Diff } from "./changes.tsx";

const PAGE = 10;
const COLUMNS: TaskStatus[][] = [["needs_you"], ["working"], ["waiting", "queued"], ["done", "dropped"]];

export function Tasks({ address: { id } }: { address: Address }): VNode {
  if (!useChamber().status.tasks)
    return <Empty icon="tasks" title="Tasks are off" hint="A `[tasks]` table in cryo.toml turns them on." />;
  return id === "" ? <Board /> : <Opened id={id} />;
}

function Board(): VNode {
  const { call, status, revision } = useChamber();
  // An edited title is no event, but status is also fetched now and then.
  const rows = useQuery(async () => (await call("task.list")).data, [revision, status], "tasks");
  const [filter, setFilter] = useKeptState("task filter", "");
  const wanted = filter.trim().toLowerCase();
  const matches = ({ id, title }: TaskInfo): boolean => `${id} ${title}`.toLowerCase().includes(wanted);
  return (
    <>
      <div class="toolbar">
        <input
          type="search"
          aria-label="Filter tasks"
          placeholder="Filter by id or title"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <AskButton
          label="Add a task"
          look="primary"
          title="Add a task"
          detail="Its first line is its title. Say what is to be true when it is done."
          field={{ label: "Task", isRequired: true }}
          confirm="Add it"
          send={(text) => call("task.add", { text }).finally(rows.refresh)}
        />
      </div>
      <Loaded query={rows}>
        {(all) =>
          all.length === 0 ? (
            <Empty
              icon="tasks"
              title="No tasks yet"
              hint="Add one here, or put a Markdown file in the tasks' folder."
            />
          ) : (
            <div class="board">
              {COLUMNS.map((statuses) => (
                <div key={statuses[0]}>
                  {statuses.map((one, index) => {
                    const tasks = all.filter((task) => task.status === one && matches(task));
                    return (index === 0 || tasks.length > 0) && <Group key={one} status={one} tasks={tasks} />;
                  })}
                </div>
              ))}
            </div>
          )
        }
      </Loaded>
    </>
  );
}

function headingOf(status: TaskStatus): string {
  return TASK_HEADINGS.find(([one]) => one === status)?.[1] ?? status;
}

function Group({ status, tasks }: { status: TaskStatus; tasks: TaskInfo[] }): VNode {
  const [count, setCount] = useKeptState(`tasks shown ${status}`, PAGE);
  const ordered = status === "done" ? tasks.toReversed() : tasks;
  return (
    <section
      class={tasks.length > 0 && status !== "waiting" ? toneOf(status) : "tone-plain"}
      aria-label={headingOf(status)}
    >
      <h2>
        <i class="dot" /> {headingOf(status)} <span class="muted">{tasks.length}</span>
      </h2>
      {ordered.slice(0, count).map(({ id, title, stage, note, ...cost }) => (
        <a key={id} class="task" href={linkTo("tasks", id)}>
          <bdi>{printable(clip(title || id, 140))}</bdi>
          <span class="muted small">
            {[printable(id), status !== "needs_you" && stage, costOf(cost)].filter(Boolean).join(" · ")}
          </span>
          {note && (
            <span class="small note">
              <Sentence text={clip(oneLine(withControlNames(note)), 160)} hasLinks={false} />
            </span>
          )}
        </a>
      ))}
      {tasks.length > count && <More label={`Show more (${tasks.length - count})`} load={() => setCount(count * 5)} />}
    </section>
  );
}

function Opened({ id }: { id: string }): VNode {
  const { call, status, revision } = useChamber();
  const details = useQuery(async () => (await call("task.show", { task: id })).data, [revision, status]);
  return (
    <>
      <p class="small">
        <a href={linkTo("tasks")}>All tasks</a>
      </p>
      <Loaded query={details}>{(task) => <Task task={task} />}</Loaded>
    </>
  );
}

function Task({ task }: { task: TaskDetails }): VNode {
  const { id, title, status, stage, note, text, rounds, review, messages, commit } = task;
  const running = useChamber().status.sessions.find(({ session }) => task.session_numbers.includes(session));
  return (
    <>
      <section class="card stack" aria-label="Task">
        <header>
          <h2>
            <bdi>{printable(title || id)}</bdi> <Badge state={status} label={headingOf(status)} />
          </h2>
          <div class="actions">
            {taskButtons(task).map((button) => (
              <Offered key={button.name} button={button} isPrimary={false} />
            ))}
          </div>
        </header>
        {note && (
          <p class={`verbatim toned ${toneOf(status)}`}>
            <Sentence text={note} />
          </p>
        )}
        <Facts
          facts={[
            ["Id", id],
            ["Stage", stage],
            ["Priority", task.priority !== "medium" && task.priority],
            ["After", task.after.join(", ")],
            ["Branch", task.branch],
            ["Commit", commit?.slice(0, 12)],
            ["Pull request", task.pull_request],
            ["Cost", costOf(task)],
            [
              "Sessions",
              task.sessions > 0 &&
                task.session_numbers.map((session) => [
                  <a key={session} href={sessionLink(session)}>
                    {session}
                  </a>,
                  " ",
                ]),
            ],
            ["Not yet read", messages.join("\n\n")],
          ]}
        />
      </section>
      {running && <LiveSession running={running} />}
      <Card title="Text">
        <p class="source verbatim">{printable(text?.trim() ?? "Its file is gone.")}</p>
      </Card>
      {rounds.length > 0 && (
        <Card title={`Sent back ${plural(rounds.length, "time")}`}>
          <div class="stack">
            {rounds.map(({ by, text: said, session }, index) => (
              <div key={index}>
                <p class="small">
                  <Sentence text={`${index + 1}. ${ROUND_TITLES[by] ?? by}${session ? `, session ${session}` : ""}`} />
                </p>
                <CommandOutput text={said} />
              </div>
            ))}
          </div>
        </Card>
      )}
      {review && (
        <Card
          title="Review"
          aside={<Badge state={review.passed ? "passed" : "failed"} label={review.passed ? "passed" : "changes"} />}
        >
          <p class="verbatim">{printable(review.text)}</p>
          <p class="muted small">
            <Sentence text={`By session ${review.session}`} />
          </p>
        </Card>
      )}
      {commit && <Work task={task} />}
    </>
  );
}

/** The approval goes with the commit of the diff on the screen, and its dialog closes if that changes. */
export function Work({ task }: { task: TaskDetails }): VNode {
  const { call } = useChamber();
  const work = useQuery(async () => (await call("task.diff", { task: task.id })).data, [task.commit]);
  const shown = work.data?.commit;
  const approve = shown && awaitsApproval(task) && (
    <AskButton
      label="Approve"
      look="primary"
      title={`Approve task ${printable(task.id)} at ${shown.slice(0, 12)}?`}
      detail="The diff that is shown here lands as one commit."
      confirm="Approve and land"
      send={() => call("task.approve", { task: task.id, commit: shown })}
    />
  );
  return (
    <Card title="Changes" aside={<div class="actions">{approve}</div>}>
      <Loaded query={work}>
        {({ diff }) => (diff ? <Diff text={diff} /> : <p class="muted">No file changed.</p>)}
      </Loaded>
    </Card>
  );
}
