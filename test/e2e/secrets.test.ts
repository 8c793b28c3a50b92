import { lstatSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { serve } from "../channels/stand-ins/server.ts";
import { TOKEN, telegram } from "../channels/stand-ins/telegram.ts";
import { initArguments } from "../channels/telegram-support.ts";
import { CRYO, IDLE_AGENT, makeChamber } from "../support/chamber.ts";
import { untilRuns, waitFor } from "../support/loops.ts";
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
MY_SPARE=planted-spare-0123
TELEGRAM_BOT_TOKEN=${TOKEN}
`;
/** The settings, their kept copy, the files that the agent itself wrote, and a job's own output. */
const MAY_HOLD = /^(all|chamber\/(\.cryo\/(env|zuliprc|jobs\/j\d\.log)|cryo\.toml|out\/.*)|home\/.*\/settings\.json)$/;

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
      ".cryo/env": `${VARIABLES}TOPIC=${webhook.url}/planted-topic\n`,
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
  const holding = readdirSync(chamber.root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(chamber.root, join(entry.parentPath, entry.name)))
    .filter((path) => !path.includes("/programs/"))
    .filter((path) => PLANTED.test(path + readFileSync(join(chamber.root, path), "latin1")));
  expect(holding.filter((path) => !MAY_HOLD.test(path))).toEqual([]);

  // Each feature was really used.
  expect(chamber.read("../all")).toMatch(/(?=.*planted-old)(?=.*planted-inline)(?=.*planted-shell)(?=.*AAsecret)/s);
  for (const text of [posted.join(), chamber.read("../posted")])
    expect(text).toMatch(/(?=.*Dump: )(?=.*A_KEY = \S*\[masked\])(?=.*app:\[masked\]@db)/s);
  expect(chamber.read("../refusals").match(/holds a secret/g)).toHaveLength(4);
  for (const file of ["memory.md", "todo.json"]) expect(chamber.read(file)).toContain("SMTP_PASS=[masked]");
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
