import { mkdirSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { execaSync } from "execa";
import { expect, test } from "vitest";
import { until } from "../support/until.ts";
import { CLIS, chamberFor, PATIENCE_MS } from "./clis.ts";
import { startModel } from "./model/server.ts";

/** The stand-ins have their CLIs run `work.sh` and `review.sh`. Rye and spelt both add a last line to the menu. */
const PROJECT = {
  "package.json": '{ "scripts": { "test": "! grep -v \'^[A-Z]\' menu.txt" } }',
  "menu.txt": "Wheat\n",
  "TODO.md": "- [ ] Rye\n- [ ] Spelt\n- [x] Wheat\n- [ ] Hours\n- [ ] Prices\n- [ ] Sign\n",
  "work.sh": `case "$CRYO_TASK" in
    rye*|spelt*) if grep -q '^<<<<' menu.txt; then sed -i '/^[<=>]/d' menu.txt; else echo "Bread $CRYO_TASK" >> menu.txt; fi ;;
    *) echo "a line" >> "\${CRYO_TASK%-*}.txt" ;;
  esac`,
  "review.sh": `if [ "\${CRYO_TASK%-*}" = hours ] && [ "$(wc -l < hours.txt)" = 1 ]
    then cryo-agent verdict changes "Sunday is missing."; else cryo-agent verdict pass; fi`,
};

test("claude in the sandbox takes five tasks to five commits, with codex as the reviewer", {
  timeout: 900_000,
}, async () => {
  // One step for each prompt of the conversation.
  const turns = (request) => request.split("cryo has woken you").length;
  const claude = await startModel({ steps: (request) => Array(turns(request)).fill({ shell: "sh work.sh" }) });
  const codex = await startModel({ steps: [{ shell: "sh review.sh" }] });
  const chamber = Object.assign(chamberFor({ claude, codex }), { hasSandbox: true });
  for (const name of ["bwrap", "socat", "rg"]) symlinkSync(`/usr/bin/${name}`, join(chamber.bin, name));
  symlinkSync(realpathSync(join(dirname(process.execPath), "npm")), join(chamber.bin, "npm"));
  delete chamber.env.CRYO_PERMISSIONS;
  for (const name of ["cryo.toml", "plan.md"]) rmSync(chamber.path(name));
  const repo = join(chamber.root, "shop");
  mkdirSync(repo);
  for (const [name, text] of Object.entries(PROJECT)) chamber.write(join(repo, name), text);
  chamber.write(join(chamber.home, ".gitconfig"), "[user]\nname = Ada\nemail = ada@example.com\n");
  const git = (line) => execaSync("git", line.split(" "), { cwd: repo, env: chamber.env, extendEnv: false }).stdout;
  for (const line of ["init -qb main", "add .", "commit -qm First"]) git(line);

  await chamber.ok("init", "--repo", repo, "--agent", "claude");
  const providers = 'providers = [{ name = "author" }, { name = "second", agent = "codex" }]';
  chamber.write(
    "cryo.toml",
    `${providers}\n${chamber.read("cryo.toml")}tasks.review = "second"\ntasks.model = "claude-sonnet-4-5"\n`,
  );
  await chamber.ok("task", "add", "--from", join(repo, "TODO.md"));
  // The two that conflict start together.
  for (const name of chamber.list("tasks").filter((one) => /^(rye|spelt)/.test(one)))
    chamber.write(`tasks/${name}`, `---\npriority: high\n---\n${chamber.read(`tasks/${name}`)}`);
  await chamber.ok("task", "list");
  await chamber.start();
  await until("the backlog to run dry", () => chamber.outbox().length > 0, 5 * PATIENCE_MS);

  expect(chamber.outbox()).toEqual([expect.stringContaining("run dry: 5 tasks done")]);
  const titles = git("log --format=%s main..cryo/chamber").split("\n");
  expect(titles.sort()).toEqual(["Hours", "Prices", "Rye", "Sign", "Spelt"]);
  expect(git("show cryo/chamber:menu.txt")).toMatch(/^Wheat(\nBread \S+){2}$/);
  expect(git("status --porcelain --branch")).toBe("## main");
  expect(
    chamber
      .log()
      .match(/sent back \(\w+\)/g)
      .sort(),
  ).toEqual(["sent back (conflict)", "sent back (review)"]);
  expect(claude.requests.join()).toContain("Sunday is missing.");
  expect(codex.requests.join()).toContain("+a line");
  expect(codex.requests.join()).not.toContain("claude-sonnet-4-5");
  expect(JSON.parse(claude.requests[0]).model).toBe("claude-sonnet-4-5");
  const [first, second] = chamber.history().sort((a, b) => a.session - b.session);
  expect(Date.parse(second.started_at)).toBeLessThan(Date.parse(first.ended_at));
  expect(chamber.read("cryo.toml")).toMatch(/^permissions = "sandbox"$.*^tasks.validate = "npm test"$/ms);
});

const MODELS = {
  claude: "claude-haiku-4-5",
  codex: "stand-in-mini",
  opencode: "anthropic/claude-haiku-4-5",
  gemini: "gemini-2.5-flash",
  pi: "claude-haiku-4-5",
};

test.each([...CLIS, "opencode acp", "gemini --acp"])("%s asks for the model that the setting names", async (agent) => {
  const [cli] = agent.split(" ");
  const model = await startModel();
  const chamber = chamberFor({ [cli]: model });
  chamber.write("cryo.toml", `agent = "${agent}"\nmodel = "${MODELS[cli]}"\n`);
  await chamber.start();
  await until("a request", () => model.asked.length > 0, PATIENCE_MS);
  expect(model.asked[0]).toContain(MODELS[cli].split("/").at(-1));
});
