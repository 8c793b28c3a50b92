import { expect, test } from "vitest";
import { emptyChamber, makeRepository } from "./setup.ts";

const RESULT = `echo '{"type":"result","subtype":"success","result":"Done."}'`;
const PR = { number: 7, state: "OPEN", headRefOid: "0123456789", reviews: [], comments: [] };

/**
 * The example with a script in Claude Code's place, so that sessions have checkpoints and are judged. The script does only
 * what the plan asks, always with the same summary, and two idle sessions in a row would raise the alert.
 */
async function start(chamber, name, model) {
  chamber.addProgram("claude", `[ -n "$CRYO_SESSION" ] || exit 0\nset -e\n{\n${model}\n} >/dev/null\n${RESULT}`);
  await chamber.ok("init", "--example", name);
  chamber.write("cryo.toml", `stuck_after = 2\n${chamber.read("cryo.toml").replace("inbox_settle = 5", "")}`);
  await chamber.ok("start");
}

/** Asks for each session when the one before has ended. */
async function drive(chamber, from, to, ask) {
  for (let session = from; session <= to; session += 1) {
    await chamber.sessions(session - 1);
    await ask(session);
  }
  const history = await chamber.sessions(to);
  expect(history).toEqual(
    history.map(() => expect.objectContaining({ outcome: "ok", files_changed: expect.any(Number) })),
  );
}

const alerts = (chamber) => chamber.outbox().filter((text) => text.includes("seems stuck"));

test("assistant is not stuck in a chat that changes no file, nor with the same reminder each day", async () => {
  const chamber = emptyChamber();
  const model = `if [ $CRYO_SESSION -gt 3 ]; then
      cryo-agent send "Take the tea out."; cryo-agent todo done $((CRYO_SESSION - 3))
    elif [ $CRYO_SESSION -gt 1 ]; then cryo-agent reply "That isn't in the notes."; fi
    cryo-agent hibernate`;
  await start(chamber, "assistant", model);
  await drive(chamber, 2, 3, () => chamber.request("send", { body: "Where are my keys?" }));
  await drive(chamber, 4, 6, () => chamber.request("todo.add", { text: "Tea", at: "+1s" }));
  expect(alerts(chamber)).toEqual([]);

  // The same chamber does raise it once the agent idles.
  chamber.addProgram("claude", `cryo-agent hibernate >/dev/null; ${RESULT}`);
  await drive(chamber, 7, 8, () => chamber.request("wake"));
  expect(alerts(chamber)).toHaveLength(1);
});

test("pr-babysitter is not stuck on quiet days, nor when it only answers reviewers", async () => {
  const chamber = emptyChamber();
  const publish = (comments) => chamber.write("../pr.json", JSON.stringify({ ...PR, comments }));
  publish([]);
  chamber.addProgram("gh", '[ "$1" = api ] || cat "$TEST_ROOT/pr.json"');
  await makeRepository(chamber, { "code.txt": "" });
  const model = `if id=$(./pr-news.mjs list); then
      ./pr-news.mjs handled \${id%%:*}; cryo-agent send "Explained why not, under \${id%%:*}."
    else quiet=--quiet; fi
    cryo-agent hibernate --wake +1d $quiet`;
  await start(chamber, "pr-babysitter", model);
  await drive(chamber, 2, 2, () => chamber.request("wake"));
  await drive(chamber, 3, 4, (id) => {
    publish([{ id, authorAssociation: "MEMBER", body: "Why?" }]);
    return chamber.request("wake");
  });
  expect(alerts(chamber)).toEqual([]);
  expect(chamber.read("plan.md")).toMatch(/without a commit, tell me.*--quiet/s);
});

test("experiment is not stuck while a long run goes on", async () => {
  const chamber = emptyChamber();
  await start(chamber, "experiment", "[ $CRYO_SESSION != 1 ] || cryo-agent job 'sleep 600'\ncryo-agent hibernate");
  await drive(chamber, 2, 3, () => chamber.request("wake"));
  expect(alerts(chamber)).toEqual([]);
});

test("nightly-deps is not stuck while the only update is ruled out", async () => {
  const chamber = emptyChamber();
  chamber.addProgram("npm", '[ "$1" != outdated ]');
  chamber.addProgram("gh", "echo []");
  chamber.addProgram("opencode", "exit 1");
  await makeRepository(chamber, { "deps.txt": "" });
  const model =
    'if grep -q "no update that you can take.*--quiet" "$CRYO_PROMPT_FILE"; then cryo-agent hibernate --quiet; fi';
  await start(chamber, "nightly-deps", model);
  await drive(chamber, 1, 2, async (run) => {
    await chamber.untilStatus("the last run's end", ({ loops }) => loops[0].run_count >= run - 1);
    await chamber.request("loop.run", { name: "nightly-deps" });
  });
  expect(alerts(chamber)).toEqual([]);
});
