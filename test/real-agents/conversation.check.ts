import { rmSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { describe, expect, test } from "vitest";
import { until } from "../support/until.ts";
import { CLIS, chamberFor, PATIENCE_MS, readStep } from "./clis.ts";
import { startModel } from "./model/server.ts";

const IDLE = { shell: "cryo-agent hibernate --idle" };
const NO_LIMIT = "[limits]\nsessions_per_hour = 0";
/** One red pixel. */
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
/** Where in HOME each CLI keeps its conversations. */
const STORES = {
  claude: ".claude/projects",
  codex: ".codex/sessions",
  opencode: ".local/share/opencode",
  gemini: ".gemini/tmp",
  pi: ".pi/agent/sessions",
};

describe.each(CLIS)("%s", (cli) => {
  test("gets an order given 30 sessions earlier, resumes, is charged once, and starts afresh when lost", async () => {
    const model = await startModel({ steps: [IDLE] });
    const chamber = chamberFor({ [cli]: model }, NO_LIMIT);
    const send = (number) => {
      chamber.drop(`${number}.md`, `Message number ${number}.`);
      return chamber.sessions(number);
    };
    const settings = chamber.read("cryo.toml");
    chamber.write("cryo.toml", `agent = "./agent.sh"\n${NO_LIMIT}`);
    chamber.setAgent(`[ $CRYO_SESSION != 1 ] || cryo-agent remember "Weigh pears in stones"\n${IDLE.shell}`);
    await chamber.start(1);
    for (let number = 2; number <= 30; number += 1) await send(number);
    chamber.write("cryo.toml", settings);
    await chamber.ok("reload");
    await send(31);
    expect(model.requests[0]).toContain("Weigh pears in stones");

    // The stand-in goes by the results in the conversation, so each session takes one more step and then stops.
    model.steps.push(IDLE);
    const [first, second] = (await send(32)).slice(30);
    expect(model.requests.at(-1)).toMatch(
      /Weigh pears in stones.*Message number 31.*call_0|Weigh pears in stones.*Message number 31.*functionCall/s,
    );
    expect(model.requests.at(-1)).toContain("Message number 32.");
    expect(first).toMatchObject({ outcome: "ok", resumed: false, tokens: { input: 1600, output: 100 } });
    const { conversation, tokens, cost_usd } = first;
    const cost = cost_usd && expect.closeTo(cost_usd, 6);
    expect(second).toMatchObject({ outcome: "ok", resumed: true, conversation, tokens, cost_usd: cost });

    rmSync(join(chamber.home, STORES[cli]), { recursive: true });
    await send(33);
    expect((await chamber.sessions(34)).slice(32)).toMatchObject([
      { outcome: "cancelled", cause: null },
      { outcome: "ok", resumed: false, messages: ["33.md"] },
    ]);
    expect(model.requests.at(-1)).toMatch(/Weigh pears in stones.*Message number 33/s);
    expect(chamber.log()).not.toMatch(/retry \d/);
  });

  test("is asked once for a forgotten hibernate", async () => {
    const model = await startModel();
    const work = { shell: 'cryo-agent reply "Five stones"' };
    model.steps = () => (model.requests.length > 2 ? [work, IDLE] : [work]);
    const chamber = chamberFor({ [cli]: model });
    chamber.drop("pears.md", "How heavy?");

    expect(await (await chamber.start()).sessions(2)).toMatchObject([
      { cause: "no_hibernate" },
      { outcome: "ok", resumed: true },
    ]);
    expect(model.requests).toHaveLength(4);
    expect(model.requests[2]).toContain("Five stones");
    expect(chamber.outbox()).toEqual([expect.stringContaining("Five stones")]);
  });

  test("shows the model a picture that comes in a resumed conversation", async () => {
    const model = await startModel({ steps: [IDLE] });
    const chamber = chamberFor({ [cli]: model });
    // In a repository the messages are ignored, which Gemini's tools heed.
    execaSync("git", ["init", "-q"], { cwd: chamber.dir });
    await chamber.ok("init");
    expect(chamber.read(".git/info/exclude")).toContain("/messages/attachments/");
    await chamber.start(1);
    const path = "messages/attachments/--red pear.png";
    const read = (request) => readStep(cli, /Attachment: (.*?\.png)/.exec(request)?.[1]);
    model.steps = (request) => [IDLE, ...(["claude", "gemini"].includes(cli) ? [read(request)] : []), IDLE];
    chamber.write(path, Buffer.from(PNG, "base64"));
    chamber.drop("look.md", `---\nattachments: ${JSON.stringify([path])}\n---\nIs it ripe?`);

    expect((await chamber.sessions(2))[1]).toMatchObject({ outcome: "ok", resumed: true });
    expect(model.requests.at(-1)).toContain("/--red pear.png");
    expect(model.requests.at(-1).includes(PNG.slice(0, 24)), chamber.read("cryo-agent.log").slice(-1500)).toBe(true);
  });
});

/** Claude Code is in a tool call that lasts until the file `go` exists. */
async function busyClaude(model) {
  const chamber = chamberFor({ claude: model }, 'tools = ["./wait.sh"]\nbackoff_base = 0.1');
  chamber.write("wait.sh", "#!/bin/sh\ntouch waiting\nuntil [ -f go ]; do sleep 0.1; done\n", 0o755);
  await chamber.start();
  await until("the tool to run", () => chamber.exists("waiting"), PATIENCE_MS);
  chamber.drop("stop.md", "Apples, not pears");
  await until("the offer", () => chamber.read("cryo-agent.log").split('"queued"').length > 2);
  return chamber;
}

test("claude gets mail in mid-session, in its next request", async () => {
  const model = await startModel({ steps: [{ shell: "./wait.sh" }, { shell: "cryo-agent reply Apples" }, IDLE] });
  const chamber = await busyClaude(model);
  expect(chamber.session().given).toEqual([]);
  chamber.write("go", "");

  expect(await chamber.sessions(1)).toMatchObject([{ outcome: "ok", exit_code: 0, messages: ["stop.md"] }]);
  expect(model.requests[1]).toContain("Apples, not pears");
  expect(chamber.outbox()).toEqual([expect.stringMatching(/in_reply_to: "?stop\.md/)]);
});

test("claude resumes after the daemon's death, with the mail that it had not taken, and is charged once", async () => {
  const model = await startModel({ steps: [{ shell: "./wait.sh" }, IDLE] });
  const chamber = await busyClaude(model);
  await chamber.killDaemon();
  const history = await (await chamber.start()).sessions(2);

  expect(history).toMatchObject([
    { outcome: "interrupted", messages: [] },
    { outcome: "ok", resumed: true, messages: ["stop.md"] },
  ]);
  expect(history[0].tokens.input + history[1].tokens.input).toBe(model.answered * 800);
});
