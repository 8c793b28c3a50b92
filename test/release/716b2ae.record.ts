// Run by record.sh. It is a test only so that it can use the tests' chambers and stand-ins.
import { realpathSync, rmSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { CHANNEL, OWNER as SLACK_OWNER } from "../channels/stand-ins/slack.ts";
import { OWNER, TOKEN } from "../channels/stand-ins/telegram.ts";
import { initArguments } from "../channels/telegram-support.ts";
import { HOUR_MS, saveFixture, setClaude, setScene, writeJson } from "./fixture.ts";
import { declarationsOf, fullSurvey } from "./survey.ts";

const RELEASE = realpathSync(process.env.CRYO_RELEASE);
const NOW = Math.floor(Date.now() / 1000) * 1000;

const FILES = {
  "cryo.toml": `agent = "claude"
account = "farm"
validate = "sh check.sh"
allow_agent_commands = true
timezone = "UTC"
backoff_base = 1800
stuck_after = 0

[limits]
cost_per_day = 5
`,
  "plan.md": "# Tend the orchard\n",
  "rows.txt": "apples\n",
  "check.sh": `[ -e ~/hold-check ] && touch ~/checking && sleep 600
[ -e ~/ripe ] || { echo "The pears are green"; exit 1; }
`,
  "loops/pack.toml": `run = 'cat "$CRYO_HOOK_FILE" >> ~/packed'\n`,
  "loops/press.toml": `run = "[ -e ~/oiled ] || { echo jammed; exit 3; }"
setup = "echo press >> ~/set-up"
publish = "touch ~/pressed"
retry_delay = "30m"
`,
  "loops/graft.toml": `prompt = "Graft the plums"
worktree = true
validate = "sh check.sh"
publish = 'echo "$CRYO_BRANCH $CRYO_SUMMARY $(cat scion.txt)" > ~/grafted'
`,
  "../home/.config/cryo/config.toml": "[limits]\ncost_per_day = 20\n",
};

const AGENT = String.raw`write() {
  echo "$2" >> "$1"
  echo '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"w","name":"Write","input":{"file_path":"'"$PWD/$1"'"}}]}}'
}
agent() { cryo-agent "$@" >/dev/null; }
denied() { echo '{"tool_name":"Bash","tool_input":{"command":"'"$1"'"}}'; }
echo '{"type":"system","subtype":"init","session_id":"talk-'$CRYO_SESSION'"}'
case $CRYO_SESSION in
1)
  write rows.txt pears
  agent remember "The well is dry in August"
  agent note "The ladder is in the shed"
  agent todo add "Pick the pears" --at ${new Date(NOW + 48 * HOUR_MS).toISOString()}
  printf '# Prune\n\n## Cut the dead wood\nvalidate: touch ~/pruned\n' | agent propose -
  agent job "sleep 600"
  DENIALS="$(denied 'git push origin main'),$(denied 'make cider')"
  agent hibernate --idle --summary "Planted pears" ;;
2) write weeds.txt nettles; agent hibernate --idle ;;
3) agent reply "Forty trees" --attach rows.txt; agent hibernate --idle ;;
4) agent send --question "Which bed?" --choice North --choice South; agent hibernate --idle ;;
6) agent hibernate --complete --summary "All picked" ;;
7) echo "The ladder broke" >&2; exit 1 ;;
8)
  write rows.txt quinces
  agent usage --cost 0.5
  touch ~/working; while [ -e ~/hold-session ]; do sleep 0.1; done
  agent reply "Stacked"; agent hibernate --complete --summary "All stacked" ;;
*) [ $CRYO_LOOP = graft ] && write scion.txt plum; agent hibernate --summary "Grafted" ;;
esac
echo '{"type":"result","session_id":"talk-'$CRYO_SESSION'","result":"Done.","total_cost_usd":0.25,"usage":{"input_tokens":1000,"output_tokens":200},"permission_denials":['"$DENIALS"']}'`;

test("the chamber", async () => {
  const scene = await setScene(RELEASE, NOW);
  const { chamber, servers } = scene;
  const { telegram, slack } = servers;
  const delivered = () =>
    chamber.untilStatus("every delivery", ({ outbox, channels }) => !outbox && channels.every((one) => !one.waiting));
  for (const [name, text] of Object.entries(FILES)) chamber.write(name, text);
  setClaude(chamber, AGENT);
  const commit = "git config user.name Keeper && git config user.email keeper@example.com && git commit -qm Plant";
  await execa("sh", ["-c", `git init -qb main --template= && git add -A && ${commit}`], {
    cwd: chamber.dir,
    env: chamber.env,
    extendEnv: false,
  });
  chamber.write(".cryo/env", `TELEGRAM_BOT_TOKEN=${TOKEN}\n${slack.env()}`, 0o600);
  await chamber.ok(...initArguments(telegram));
  await chamber.ok("slack", "init", "--channel", CHANNEL, "--allow", SLACK_OWNER, "--endpoint", `${slack.url}/api/`);
  await chamber.ok("remember", "Never spray in bloom");

  await chamber.start(1);
  await telegram.next(/Proposal p1/);
  await chamber.ok("allow", "a1");
  await chamber.sessions(2);
  await chamber.ok("undo", "2", "--yes");
  telegram.say(OWNER, "How many trees?");
  await chamber.sessions(3);

  // One delivery becomes mail, and one waits for its paused loop.
  const { url } = await chamber.json("web", "--port", "0");
  await chamber.ok("loop", "pause", "pack");
  const tokens = {};
  for (const [name, body, ...flags] of [
    ["alerts", "Frost tonight"],
    ["orders", "Six crates", "--loop", "pack"],
  ]) {
    tokens[name] = (await chamber.json("hook", "add", name, ...flags)).token;
    const headers = { authorization: `Bearer ${tokens[name]}`, "idempotency-key": "first" };
    expect((await fetch(new URL(`/hooks/${name}`, url), { method: "POST", headers, body })).status).toBe(200);
  }
  await chamber.sessions(4);
  await chamber.ok("web", "--stop");

  // The loop waits between two attempts. The check refuses main's completion, and the session that is told so crashes.
  await chamber.ok("loop", "run", "press");
  await chamber.sessions(5);
  await chamber.ok("wake");
  await chamber.sessions(6);
  await chamber.ok("wake", "--force");
  await chamber.sessions(7);
  await delivered();
  await chamber.ok("stop");
  saveFixture(scene, RELEASE, "716b2ae");
  writeJson("716b2ae/tokens.json", tokens);

  // The rest is what a crash would leave at three later moments.
  const saveWhen = async (file, name) => {
    await chamber.untilFile(`../home/${file}`);
    await delivered();
    saveFixture(scene, RELEASE, `716b2ae/${name}`, "716b2ae");
    rmSync(chamber.path(`../home/${file}`));
  };
  for (const name of ["hold-session", "hold-check"]) chamber.write(`../home/${name}`, "");
  await chamber.ok("send", "The crates have come");
  await chamber.start();
  await chamber.ok("wake", "--force");
  await saveWhen("working", "mid-session");
  rmSync(chamber.path("../home/hold-session"));
  await saveWhen("checking", "mid-check");

  await chamber.ok("stop");
  rmSync(chamber.path("../home/hold-check"));
  setClaude(chamber, `[ "$CRYO_LOOP" = graft ] && touch ~/hold-check\n${AGENT}`);
  await chamber.start(8);
  await chamber.ok("loop", "run", "graft");
  await saveWhen("checking", "mid-loop-check");
});

test("the surface", async () => {
  const declared = declarationsOf(RELEASE, "docs/reference/api.md");
  writeJson("716b2ae/surface.json", { ...(await fullSurvey(RELEASE)), ...declared });
});
