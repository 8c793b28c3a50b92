type Stored = Record<string, unknown>;

/** Lays a file of an earlier version out as the present one. A field that a version merely adds gets its default from the schema. */
export function migrate(file: Stored): Stored {
  if (file.version === 1) return fromVersion2(fromVersion1(file));
  return file.version === 2 ? fromVersion2(file) : file;
}

function fromVersion2({ tasks, jobs, session, ...file }: Stored): Stored {
  return { ...file, checks: marked(tasks), jobs: marked(jobs), session: marked(session) };
}

function marked(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(marked);
  return value && { ...(value as Stored), mark: (value as Stored).run_id };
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
