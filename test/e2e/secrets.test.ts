import { lstatSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { unless } from "../../src/system/files.ts";
import { serve } from "../channels/stand-ins/server.ts";
import { TOKEN, telegram } from "../channels/stand-ins/telegram.ts";
import { initArguments } from "../channels/telegram-support.ts";
import { CRYO, IDLE_AGENT, makeChamber, ROOT } from "../support/chamber.ts";
import { untilRuns, waitFor } from "../support/loops.ts";
import { makeSandboxed, sandboxTest } from "../support/sandbox.ts";
import { makeBacklog } from "../support/tasks.ts";
import { until } from "../support/until.ts";
import { startWeb } from "../web/server.ts";

const PLANTED = /planted|AAsecret/;
const VARIABLES = `
SHOP_API_KEY=planted-old-0123
DATABASE_URL=postgres://app:planted-pw1@db.example/app
CACHE_URL=redis://:planted@cache.example
FEED_URL=https://feed.example/rss?token=planted-0123
GITHUB_PAT=planted-pat-0123
SMTP_PASS=planted-pw2
SIGNING_KEY="planted-line-1\\nplanted-line-2"
TELEGRAM_BOT_TOKEN=${TOKEN}
`;
/** The settings, their kept copy, and the files that the agent itself wrote. */
const MAY_HOLD = /^(all|chamber\/(\.cryo\/(env|zuliprc)|cryo\.toml|script\.json|out\/.*)|home\/.*\/settings\.json)$/;

function filesHolding(chamber) {
  return readdirSync(chamber.root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(chamber.root, join(entry.parentPath, entry.name)))
    .filter((path) => !path.includes("/programs/"))
    .filter((path) => PLANTED.test(path + unless(["ENOENT"], () => readFileSync(join(chamber.root, path), "latin1"))));
}

/** Stops the chamber, and searches its files, its page and what `commands` print. Returns all that was shown. */
async function expectNoneKept(chamber, commands) {
  const web = await startWeb(chamber);
  const shown = [];
  for (const path of ["status", "messages", "history", "log"]) shown.push((await web.get(`/api/${path}`)).body);
  await chamber.ok("web", "--stop");
  for (const command of ["status --json", "receive", "log", "history --json", "show 1 --json", ...commands])
    shown.push(await chamber.ok(...command.split(" ")));
  await chamber.ok("stop");
  expect(shown.flatMap((text) => text.split("\n")).filter((line) => PLANTED.test(line))).toEqual([]);
  expect(filesHolding(chamber).filter((path) => !MAY_HOLD.test(path))).toEqual([]);
  return shown.join("\n");
}

test("no planted secret is in anything that cryo stores, shows or posts", async () => {
  const [bot, webhook] = [await telegram(), await serve()];
  const chamber = makeChamber({
    env: { SHELL_TOKEN: "planted-shell-0123" },
    settings: `checkpoints = true
      allow_agent_commands = true
      notify = { webhook = "\${TOPIC}", command = "cat >> ../posted" }
      [[providers]]
      name = "first"
      env = { OWN_KEY = "planted-inline-0123" }
      [[providers]]
      name = "spare"
      env = { CODEX_API_KEY = "\${MY_SPARE}" }\n`,
    files: {
      ".cryo/env": `${VARIABLES}MY_SPARE=planted-spare-0123\nTOPIC=${webhook.url}/planted-topic\n`,
      "loops/dump.toml": 'setup = "env"\nrun = "env; exit 1"\nmax_retries = 0',
    },
    agent: `if [ "$CRYO_SESSION" = 1 ]; then
        ALL=$( (env; cat .cryo/env) | grep -E 'plant.d|AAsecr.t'); echo "$ALL" > ../all
        ${waitFor("go")}
        echo "$ALL"; echo "$ALL" >&2
        mkdir out; echo "$ALL" > out/curl.log; printf '\\0%s' "$ALL" > out/core; echo name > "out/$SMTP_PASS.txt"
        cryo-agent reply "Dump: $ALL" --subject "$SMTP_PASS" --attach out/curl.log --attach out/core --attach "out/$SMTP_PASS.txt" 2> ../refusals
        rm "out/$SMTP_PASS.txt"
        cryo-agent send --question "Use $GITHUB_PAT?" --choice "$GITHUB_PAT" --choice No
        cryo-agent note "$ALL"; cryo-agent remember "$ALL"; cryo-agent todo add "$ALL"
        cryo-agent alert page "$SMTP_PASS" "$ALL"
        cryo send "To myself: $ALL" --attach out/curl.log
        cryo-agent job env
        { cryo-agent job "true $SHOP_API_KEY"
          cryo-agent hibernate --until "psql $DATABASE_URL"
          printf '# Plan\\n## Step\\nvalidate: true %s\\n' "$GITHUB_PAT" | cryo-agent propose -
        } 2>> ../refusals
        cryo-agent hibernate --idle --summary "$ALL"
      else ${IDLE_AGENT}; fi`,
  });
  await chamber.ok(...initArguments(bot));
  await chamber.start();
  await chamber.untilFile("../all");
  chamber.write(".cryo/env", chamber.read(".cryo/env").replace("planted-old", "planted-new"));
  const shown = [await chamber.ok("reload")];
  chamber.write(
    "cryo.toml",
    `${chamber.read("cryo.toml")}[[providers]]\nname = "new"\nenv.A_KEY = "planted-late-0123"\n`,
  );
  chamber.write("../go", "");
  await chamber.sessions(2);
  await chamber.ok("loop", "run", "dump");
  await untilRuns(chamber, "dump", 1);
  await until("the upload", () => JSON.stringify(bot.posts).includes("curl.log"));
  await until("every post", () => chamber.outbox().length === 0);

  const web = await startWeb(chamber);
  for (const path of ["status", "messages", "history", "log"]) shown.push((await web.get(`/api/${path}`)).body);
  await chamber.ok("web", "--stop");
  const commands = ["status --json", "receive", "log", "history --json", "show 1 --json", "diff 1", "report"];
  commands.push("proposals", "loop show dump", "search masked");
  const showAll = async () => {
    for (const command of commands) shown.push(await chamber.ok(...command.split(" ")));
  };
  await showAll();
  await chamber.ok("stop");
  await showAll();

  const posted = [JSON.stringify(bot.posts), ...bot.posts.map(({ document }) => `${document?.bytes}`)];
  posted.push(...webhook.requests.map(({ body }) => body));
  expect([...shown, ...posted].flatMap((text) => text.split("\n")).filter((line) => PLANTED.test(line))).toEqual([]);
  expect(filesHolding(chamber).filter((path) => !MAY_HOLD.test(path))).toEqual([]);

  // Each feature was really used.
  expect(chamber.read("../all")).toMatch(/(?=.*planted-old)(?=.*planted-inline)(?=.*planted-shell)(?=.*AAsecret)/s);
  for (const text of [posted.join(), chamber.read("../posted")])
    expect(text).toMatch(/(?=.*Dump: )(?=.*A_KEY = \S*\[masked\])(?=.*app:\[masked\]@db)/s);
  expect(chamber.read("../refusals").match(/holds a secret/g)).toHaveLength(4);
  for (const file of ["memory.md", "todo.json", ".cryo/jobs/j1.log"])
    expect(chamber.read(file)).toContain("SMTP_PASS=[masked]");
});

sandboxTest("nor after a session, a failed check and a job in the sandbox", async () => {
  const chamber = makeSandboxed({
    settings: `checkpoints = true\nallow_agent_commands = true\nvalidate = "env; test -f out/env"`,
    files: { ".cryo/env": VARIABLES },
    agent: `env; cryo-agent send "Dump: $(env)"; cryo-agent note "$SMTP_PASS"
      case $CRYO_SESSION in
        1) cryo-agent job env; ${IDLE_AGENT} ;;
        2) cryo-agent hibernate --complete --summary "$GITHUB_PAT" ;;
        *) mkdir out; env > out/env; ${IDLE_AGENT} ;;
      esac`,
  });
  await chamber.start(3);
  expect(await expectNoneKept(chamber, ["diff 3"])).toContain("+SMTP_PASS=[masked]");
  for (const file of [".cryo/jobs/j1.log", ".cryo/sessions/2/validate.log", "cryo-agent.log"])
    expect(chamber.read(file)).toContain("SMTP_PASS=[masked]");
});

test("nor after a task with a failed check and a review", async () => {
  const chamber = makeBacklog({
    tasks: 'validate = "env; test ! -f broken"\nreview = true\napprove = true',
    backlog: { a: "Add a" },
    files: { ".cryo/env": VARIABLES },
    agent: `env; cryo-agent note "$SMTP_PASS"
      case $CRYO_SESSION in
        1) touch a broken ;;
        2) rm broken ;;
        3) cryo-agent verdict changes "Not with $DATABASE_URL" ;;
        4) echo b > b; cryo-agent hibernate --complete --summary "Used $GITHUB_PAT" ;;
        *) cryo-agent verdict pass "Fine with $SMTP_PASS" ;;
      esac`,
  });
  await chamber.start(5);
  await until("its approval", () => chamber.outbox().join().includes("cryo task approve"));
  await expectNoneKept(chamber, ["task show a", "task diff a", "task list --json", "show 3"]);
  expect(chamber.prompt(2)).toContain("SMTP_PASS=[masked]");
  expect(chamber.prompt(4)).toContain("app:[masked]@db");
});

test("nor after a session by ACP", async () => {
  const failure = { code: -32603, message: "Refused planted-pat-0123" };
  const steps = [{ run: "env" }, { say: "It is plan" }, { say: "ted-pw2." }, { complain: "planted-old-0123" }];
  const chamber = makeChamber({
    settings: `agent = "node ${ROOT}/test/agents/acp/agent.mjs"\nprotocol = "acp"\ntools = ["env"]`,
    files: { ".cryo/env": VARIABLES, "script.json": JSON.stringify({ steps: [...steps, { error: failure }] }) },
  });
  await chamber.start(1);
  const shown = await expectNoneKept(chamber, ["search masked"]);
  for (const text of ["SMTP_PASS=[masked]", "It is [masked].", "Refused [masked]"]) expect(shown).toContain(text);
});

test("a job's log never has a key, also one from the shell of a daemon that is gone", async () => {
  const job = `printf "dots.. %.9s" "$API_KEY"; ${waitFor("go")}; echo "\${API_KEY#?????????}" > /dev/stderr; sleep 1000 & exit 3`;
  const chamber = makeChamber({
    settings: "allow_agent_commands = true",
    env: { API_KEY: "planted-shell-0123" },
    agent: `case $CRYO_SESSION in 1) cryo-agent job '${job}' ;; 2) cryo-agent job 'sleep 1000 & exit 4' ;; esac; ${IDLE_AGENT}`,
  });
  await chamber.start(1);
  await until("its first output", () => chamber.read(".cryo/jobs/j1.log").startsWith("dots.. "));
  await chamber.ok("stop");
  delete chamber.env.API_KEY;
  chamber.write("../go", "");
  await chamber.start(3);
  expect(chamber.read(".cryo/jobs/j1.log")).toBe("dots.. [masked]\n");
  expect(chamber.prompt(2)).toMatch(/exit code 3[\s\S]*dots.. \[masked\]/);
  expect(chamber.prompt(3)).toContain("Job j2 ended with exit code 4");
  expect(filesHolding(chamber)).toEqual([]);
});

test("GitHub's token for cryo's own use reaches the user's commands, and only an agent that may run gh", async () => {
  const dump = (name) => `echo "${name} $(env | grep -c ^GH_ENTERPRISE_TOKEN=)" >> ../given`;
  const target = { repo: "a/b", discussion_number: 1, discussion_node_id: "D", endpoint: `${(await serve()).url}/` };
  const checks = ["validate", "publish"].map((key) => `${key} = '${dump(key)}'`).join("\n");
  const chamber = makeChamber({
    files: {
      ".cryo/env": "GH_ENTERPRISE_TOKEN=dummy-0123456789\n",
      "gh-sync.json": JSON.stringify(target),
      "loops/plain.toml": `prompt = "Work"\n${checks}`,
      "loops/with-gh.toml": 'prompt = "Work"\ntools = ["gh pr view"]',
      "loops/command.toml": `run = '${dump("run")}'`,
    },
    agent: `${dump("$CRYO_LOOP")}; ${IDLE_AGENT}`,
  });
  await chamber.start(1);
  for (const loop of ["plain", "with-gh", "command"]) {
    await chamber.ok("loop", "run", loop);
    await untilRuns(chamber, loop, 1);
  }
  expect(chamber.read("../given")).toBe("main 0\nplain 0\nvalidate 0\npublish 1\nwith-gh 1\nrun 1\n");
});

test("each process gets only the secrets that are meant for it", async () => {
  const [bot, webhook] = [await telegram(), await serve()];
  const dump = (name) => `env > "$TEST_ROOT/${name}.new"; mv "$TEST_ROOT/${name}.new" "$TEST_ROOT/${name}"`;
  const chamber = makeChamber({
    settings: `agent = "claude"
      allow_agent_commands = true
      notify = { webhook = "\${TOPIC}", command = '${dump("notify")} # $SMTP_PASS \${HOME} $PROJECT' }
      [[providers]]
      name = "first"
      env = { ANTHROPIC_AUTH_TOKEN = "\${MINE}" }
      [[providers]]
      name = "spare"
      agent = "gemini"
      env = { GOOGLE_API_KEY = "\${SPARE}" }\n`,
    files: {
      ".cryo/env": `TELEGRAM_BOT_TOKEN=${TOKEN}\nTOPIC=${webhook.url}/topic\n${"MINE SPARE GEMINI_API_KEY ANTHROPIC_API_KEY SMTP_PASS GH_TOKEN PROJECT"
        .split(" ")
        .map((name) => `${name}=dummy-of-${name}\n`)
        .join("")}`,
      "loops/post.toml": `run = '${dump("loop")} # $SMTP_PASS'\nevery = "1h"`,
    },
  });
  chamber.addProgram("claude", `${dump("agent")}; cryo-agent job '${dump("job")}'; cryo-agent send Hi; ${IDLE_AGENT}`);
  await chamber.ok(...initArguments(bot));
  await chamber.start(1);
  await chamber.ok("loop", "run", "post");
  const given = async (name) => {
    await chamber.untilFile(`../${name}`);
    const names = chamber.read(`../${name}`).match(/^\w+(?==(dummy-of|http:|7001:))/gm);
    return names.sort().join(" ");
  };
  expect(await given("agent")).toBe("ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN GH_TOKEN MINE PROJECT");
  expect(await given("job")).toBe("ANTHROPIC_API_KEY GH_TOKEN PROJECT");
  expect(await given("loop")).toBe("ANTHROPIC_API_KEY GH_TOKEN PROJECT SMTP_PASS");
  expect(await given("notify")).toContain("SMTP_PASS");
});

test("a replaced key stays masked while a job holds it, across a restart, and is then forgotten", async () => {
  const chamber = makeChamber({
    settings: "allow_agent_commands = true",
    files: { ".cryo/env": "API_KEY=planted-old-0123" },
    agent: `[ "$CRYO_SESSION" = 1 ] && cryo-agent job '${waitFor("go")}; echo "used $API_KEY"'\n${IDLE_AGENT}`,
  });
  await chamber.start(1);
  chamber.write(".cryo/env", "API_KEY=planted-new-0123");
  await chamber.ok("reload");
  await chamber.ok("stop");
  chamber.write("../go", "");
  await chamber.start(2);
  expect(chamber.prompt(2)).toContain("used [masked]");
  await chamber.ok("stop");
  await chamber.ok("reload");
  const homes = join(chamber.home, ".local/state/cryo/chambers");
  expect(chamber.read(join(homes, readdirSync(homes)[0], "settings.json"))).not.toContain("planted-old");
});

test("a file of the user's that is a link is written through it", async () => {
  const bot = await telegram();
  const files = { "../kept/env": "A=1\n", "../kept/loop.toml": 'run = "true"', "../kept/plan.md": "# Old\n" };
  const chamber = makeChamber({
    bare: true,
    files: { ...files, "cryo.toml": 'agent = "true"', ".cryo/x": "", "loops/x": "" },
  });
  const links = { ".cryo/env": "env", "loops/a.toml": "loop.toml", "plan.md": "plan.md" };
  for (const [link, name] of Object.entries(links)) symlinkSync(chamber.path(`../kept/${name}`), chamber.path(link));

  await chamber.run(CRYO, initArguments(bot), { input: `${TOKEN}\n` });
  expect(lstatSync(chamber.path(".cryo/env")).isSymbolicLink()).toBe(true);
  await chamber.ok("loop", "add", "a", "--replace", "--run", "echo new");
  await chamber.start();
  const { sha256 } = (await chamber.request("document.read", { name: "plan" })).data;
  await chamber.request("document.write", { name: "plan", text: "# New\n", sha256 });
  expect(Object.keys(files).map((name) => chamber.read(name))).toEqual([
    `A=1\nTELEGRAM_BOT_TOKEN=${TOKEN}\n`,
    expect.stringContaining("echo new"),
    "# New\n",
  ]);
  expect(Object.keys(links).filter((link) => !lstatSync(chamber.path(link)).isSymbolicLink())).toEqual([]);
});
