import { abilitiesOf } from "../../core/agent-program.ts";

type Stored = Record<string, unknown>;

/** Lays a file of an earlier version out as the present one. A field that a version merely adds gets its default from the schema. */
export function migrate(file: Stored): Stored {
  if (file.version === 1) return fromVersion2(fromVersion1(file));
  return file.version === 2 ? fromVersion2(file) : file;
}

/** There was one session, a loop held its own run, and main had retries and a validation of its own kind. */
function fromVersion2({ tasks, session, ...file }: Stored): Stored {
  const [main, loops] = [fields(file.main), items(file.loops)];
  const running = session ? sessionOf2(fields(session)) : null;
  const tried = fields(file.providers).tried ?? [];
  const runs = [mainsRunOf2(main, running), ...loops.map(runOf2)].flatMap((run) => {
    if (!run) return [];
    const isLatest = run.loop === running?.loop || (run.last_session ?? file.session_number) === file.session_number;
    return { ...run, session: run.loop === running?.loop ? running : null, tried: isLatest ? tried : [] };
  });
  const folderOf = (loop: unknown): string => {
    const number = runs.find((run: Stored) => run.loop === loop) as Stored | undefined;
    return number?.branch_number ? `${loop}-${number.branch_number}` : "";
  };
  return {
    ...file,
    runs,
    checks: Array.isArray(tasks)
      ? items(tasks).map((task) => ({ ...marked(task), folder: folderOf(task.loop) }))
      : tasks,
    ...(Array.isArray(file.jobs) && { jobs: items(file.jobs).map(marked) }),
    ...(Array.isArray(file.pending) && { pending: [...file.pending, ...unsharedCosts(file, runs)] }),
  };
}

function mainsRunOf2({ retry, validation, since_at }: Stored, session: Stored | null): Stored | null {
  const [failed, checked] = [fields(retry), fields(validation)];
  if (!retry && !validation && session?.loop !== "main") return null;
  return {
    loop: "main",
    trigger: session?.loop === "main" ? session.trigger : "retry",
    due_at: failed.due_at ?? checked.due_at ?? since_at,
    stage: validation ? "validate" : "session",
    setback: retry ?? null,
    feedback: failed.feedback,
    record: checked.record,
    last_session: session?.loop === "main" ? session.number : fields(checked.record).session,
  };
}

function runOf2({ name, run, last_start_at, last_error }: Stored): Stored | null {
  const { session, retries, due_at } = fields(run);
  const setback = retries ? { failed_at: last_start_at ?? due_at, reason: last_error ?? "" } : null;
  return run ? { ...fields(run), loop: name, last_session: session, setback } : null;
}

function sessionOf2(session: Stored): Stored {
  const { isKnown, capsCost } = abilitiesOf({ agent: String(session.agent) });
  return { ...marked(session), is_known: isKnown, caps_cost: capsCost };
}

/** A cost reached the other chambers only with its line of history.  */
function unsharedCosts({ pending, nonce, last_order_at, started_at }: Stored, runs: Stored[]): Stored[] {
  const held = runs.map(({ record }) => ({ id: `${nonce}-s${fields(record).session}`, write: { record } }));
  const times = { decided_at: last_order_at ?? started_at, order_at: last_order_at ?? started_at };
  return [...items(pending), ...held].flatMap(({ id, write }) => {
    const cost_usd = fields(fields(write).record).cost_usd;
    return cost_usd ? { ...times, id: `${id}-spend`, write: { type: "spend", cost_usd } } : [];
  });
}

function marked(value: Stored): Stored {
  return { ...value, mark: value.run_id };
}

/** What is damaged passes through, for the schema to name. */
function fields(value: unknown): Stored {
  return typeof value === "object" && value !== null ? (value as Stored) : {};
}

function items(value: unknown): Stored[] {
  return Array.isArray(value) ? value.map(fields) : [];
}

function fromVersion1({ dead_man = null, ...file }: Stored): Stored {
  return {
    ...file,
    ...(file.main !== undefined && { main: withHealth({ ...(file.main as Stored), dead_man }) }),
    ...(file.memory !== undefined && { memory: withLists({ ...(file.memory as Stored) }) }),
  };
}

/** Main had a pause and a count of failures of its own kind. Now it has a loop's. */
function withHealth({ paused, strikes, ...main }: Stored): Stored {
  return { ...main, paused_by: paused === true ? "person" : null, consecutive_failures: strikes };
}

/** There was one question at most, and a note had no count. */
function withLists({ question, notes, ...memory }: Stored): Stored {
  return {
    ...memory,
    notes: Array.isArray(notes) ? notes.map((text) => ({ text, count: 1 })) : notes,
    questions: question ? [{ id: "q1", choices: [], file: null, ...question }] : [],
    question_number: question ? 1 : 0,
  };
}
