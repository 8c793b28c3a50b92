import { expect, test } from "vitest";
import { IDLE_AGENT, makeChamber } from "../support/chamber.ts";
import { waitFor } from "../support/loops.ts";
import { until } from "../support/until.ts";

const openIds = async (chamber) => (await chamber.status()).questions.map(({ id }) => id);

test("questions close one by one with an answer, or all with a person's mail, and never with a machine's", async () => {
  const agent = `case $CRYO_SESSION in
    1) cryo-agent send --question "Which day?" --choice Monday --choice "Friday: late"
       cryo-agent send --question "Which tree?"
       cryo-agent send --question Many $(seq 11 | sed 's/^/--choice /') 2> refusals
       cryo-agent send Plain --choice a 2>> refusals
       cryo answer q1 Monday 2>> refusals; cryo send --interrupt Stop 2>> refusals
       cryo send "From the session" ;;
    2) cryo-agent job 'cryo send "From the job"' ;;
  esac; cryo-agent hibernate --quiet`;
  const chamber = await makeChamber({ agent, settings: "allow_agent_commands = true" }).start(3);
  await chamber.ok("send", "From a script", "--automated", "--wait");
  const mail = (await chamber.request("messages")).data.filter(({ body }) => body.startsWith("From "));
  expect(mail.map(({ fields }) => fields.automated)).toEqual(["true", "true", "true"]);
  expect(chamber.read("refusals")).toMatch(
    /10 texts at most.*\n.*goes with --question.*\n.*Only a person.*\n.*Only a person/,
  );
  expect((await chamber.json("status")).questions).toMatchObject([
    { id: "q1", text: "Which day?", choices: ["Monday", "Friday: late"] },
    { id: "q2", choices: [] },
  ]);
  expect(await chamber.ok("receive")).toMatch(/Choices for q1: Monday \| Friday: late.*Question q2/s);

  await chamber.ok("answer", "Q1", "Friday:", "late");
  await until("the answer to be read", () =>
    chamber.history().some(({ session }) => chamber.prompt(session).includes("Answer to q1")),
  );
  expect(await openIds(chamber)).toEqual(["q2"]);
  expect((await chamber.cryo("answer", "q1", "Monday")).stderr).toContain("Open questions: q2");
  await chamber.ok("send", "The pear", "--wait");
  expect(await openIds(chamber)).toEqual([]);
});

test("send --interrupt ends the session, and the next answers both messages", async () => {
  const agent = `case $CRYO_SESSION in 2) touch working; sleep 600 ;; 3) cryo-agent reply "Blue it is" ;; esac; ${IDLE_AGENT}`;
  const chamber = await makeChamber({ agent }).start(1);
  const first = chamber.ok("send", "Paint it red", "--wait");
  await chamber.untilFile("working");
  expect(await chamber.ok("send", "No, blue", "--interrupt", "--wait")).toBe("Blue it is");
  expect(await first).toBe("Blue it is");
  expect(chamber.history().map(({ outcome }) => outcome)).toEqual(["ok", "cancelled", "ok"]);
  expect((await chamber.status()).retry_count).toBe(0);
});

test("cryo-agent says that mail waits until it is read, and each waiter gets the reply to its own message", async () => {
  const agent = `[ "$CRYO_SESSION" = 1 ] || {
      cryo-agent time 2> before; touch working; ${waitFor("go")}
      cryo-agent reply "To the first" 2> during; cryo-agent todo done 9 2>> during
      cryo-agent receive 2> after; cryo-agent reply "To the second" 2>> after
    }; ${IDLE_AGENT}`;
  const chamber = await makeChamber({ agent }).start(1);
  const first = chamber.ok("send", "First", "--wait");
  await chamber.untilFile("working");
  const second = chamber.ok("send", "Second", "--wait");
  await until("the second message", () => chamber.inbox().length === 2);
  chamber.write("../go", "");
  expect([await first, await second]).toEqual(["To the first", "To the second"]);
  expect(
    ["before", "during", "after"].map((file) => chamber.read(file).split("New mail waits (1)").length - 1),
  ).toEqual([0, 2, 0]);
});

test("send --wait takes no notice for the agent's answer", async () => {
  const chamber = await makeChamber({
    agent: `[ "$CRYO_SESSION" = 1 ] || { touch working; sleep 600; }; ${IDLE_AGENT}`,
  }).start(1);
  const waiter = chamber.cryo("send", "Hello", "--wait");
  await chamber.untilFile("working");
  await chamber.request("session.cancel");
  expect(await waiter).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("Session 2 was cancelled"),
    stderr: expect.stringContaining("did not answer"),
  });
});

test("a picture that is still settling holds its caption, and one session gets both", async () => {
  const chamber = await makeChamber({ settings: 'inbox_settle = "2s"' }).start(1);
  chamber.write("messages/inbox/photo.jpg", "pixels");
  const { name } = (await chamber.request("send", { body: "What is this?" })).data;
  expect((await chamber.sessions(2))[1].messages.toSorted()).toEqual([name, "photo.jpg"]);
});

test("inside a session, cryo send attaches only what the agent may, and show names the file", async () => {
  const agent = `[ $CRYO_SESSION = 1 ] && cryo send Look --attach .cryo/env --attach ../outside.txt --attach pear.txt 2> refusals
    cryo-agent hibernate --idle`;
  const files = { ".cryo/env": "A_KEY=hidden\n", "../outside.txt": "Outside", "pear.txt": "A pear" };
  const chamber = await makeChamber({ agent, files }).start(2);
  expect(chamber.read("refusals")).toMatch(/env was not attached.*\n.*outside.txt was not attached/);
  expect((await chamber.ok("show", "2")).match(/Attached: .*/g)).toEqual([expect.stringContaining("pear.txt")]);
});
