import { execaSync } from "execa";
import { expect, test } from "vitest";
import { CLIS, chamberFor, readStep } from "./clis.ts";
import { startModel } from "./model/server.ts";

const IDLE = { shell: "cryo-agent hibernate --idle" };
const ONE_LINE = JSON.stringify({ items: Array.from({ length: 2200 }, (_, n) => `item-${n}`), last: "THE-END" });

function makeRepository(chamber) {
  const git = (...args) =>
    execaSync("git", ["-c", "user.name=A", "-c", "user.email=a@b.c", ...args], { cwd: chamber.dir });
  git("init", "-q");
  chamber.write(".git/info/exclude", "/messages/\n");
  git("add", "plan.md");
  git("commit", "-qm", "Begin");
}

test.each(CLIS)("%s reads a long hook body whole, from a worktree", async (cli) => {
  const steps = (request) => [readStep(cli, /the body is in (\S+json)/.exec(request)?.[1]), IDLE];
  const model = await startModel({ steps });
  const chamber = chamberFor({ [cli]: model });
  makeRepository(chamber);
  chamber.write("loops/review.toml", 'prompt = "Review it"\nworktree = true\n');
  await chamber.ok("reload");
  await chamber.start(1);
  await chamber.ok("hook", "add", "pr", "--loop", "review");
  const file = "messages/attachments/hooks/body.json";
  chamber.write(file, ONE_LINE);
  await chamber.request("hook.run", { name: "pr", delivery: "0123456789abcdef", file });
  await chamber.sessions(2);
  expect(["item-1100", "THE-END"].filter((word) => !model.requests.at(-1).includes(word))).toEqual([]);
});

test.each(["gemini", "opencode"])(
  "%s reads an attached text and a long message whole, in a repository",
  async (cli) => {
    const paths = (request) =>
      [/Attachment: (\S+?json)/, /yourself: (\S+?md)/].map((named) => named.exec(request)?.[1]);
    const model = await startModel({
      steps: (request) => [...paths(request).map((path) => readStep(cli, path)), IDLE],
    });
    const chamber = chamberFor({ [cli]: model });
    makeRepository(chamber);
    chamber.write("../data.json", ONE_LINE);
    await chamber.ok("send", "Look", "--attach", "../data.json");
    chamber.drop("long.md", `FIRST-WORD\n${"A line of a long message, which no prompt has room for.\n".repeat(1900)}`);
    await chamber.start(1);
    expect(["item-1100", "THE-END", "FIRST-WORD"].filter((word) => !model.requests.at(-1).includes(word))).toEqual([]);
  },
);

test("gemini replies with a link as it is taught, and its own refusals are shown as such", async () => {
  const link = "https://example.com/pull/7";
  const text = `Opened ${link}\nIt's \`ready\` > $5 $(date)`;
  const model = await startModel();
  const chamber = chamberFor({ gemini: model }, 'tools = ["cat"]');
  chamber.write("link.txt", `${link}\n`);
  model.steps = [
    { shell: "cat link.txt" },
    { shell: `cryo-agent note - <<'EOF'\n${text}\nEOF` },
    { shell: `cryo-agent reply '${text.replaceAll("'", "'\\''")}'` },
    { write: chamber.path("package.json"), content: "{}" },
    IDLE,
  ];
  await chamber.start(1);

  expect(model.requests[0]).toContain("one single-quoted argument");
  expect(model.requests[0]).not.toContain("your text\\nEOF");
  expect(chamber.outbox()).toContainEqual(expect.stringContaining(text));
  const status = await chamber.ok("status");
  expect(status).toContain(`Gemini refuses ${link}`);
  expect(status).toContain("Gemini says: Modifying build configuration files");
  expect(status).not.toMatch(/"full"|to paths/);
});
