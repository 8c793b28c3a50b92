// Run by record.sh. It is a test only so that it can use the tests' chambers and stand-ins.
import { realpathSync } from "node:fs";
import { test } from "vitest";
import { OWNER as GH_OWNER, REPO } from "../channels/stand-ins/github.ts";
import { OWNER } from "../channels/stand-ins/zulip.ts";
import { until } from "../support/until.ts";
import { HOUR_MS, saveFixture, setScene, writeJson } from "./fixture.ts";
import { declarationsOf, survey } from "./survey.ts";

const RELEASE = realpathSync(process.env.CRYO_RELEASE);
const NOW = Math.floor(Date.now() / 1000) * 1000;
const inHours = (hours) => new Date(NOW + hours * HOUR_MS).toISOString();

const SETTINGS = `agent = "./agent.sh"
rotate_on = "provider-error"
fallback_alert = "outbox"
allow_agent_commands = true
timezone = "UTC"
backoff_base = 0.1
zulip_poll_interval = 0.2
gh_poll_interval = 0.2

[limits]
cost_per_day = 5

[notify]
webhook = "\${HOOK}"

[[providers]]
name = "first"
agent = "claude"

[[providers]]
name = "second"
env = { ORCHARD_KEY = "\${SECOND_KEY}" }
`;

const AGENT = `cryo-agent usage --input 1000 --output 200 --cost 0.25
case $CRYO_SESSION in
2)
  cryo-agent note "The ladder is in the shed"
  cryo-agent todo add "Order crates"
  cryo-agent todo add "Pick the pears" --at ${inHours(48)}
  cryo-agent todo add "Oil the gate" && cryo-agent todo done 3
  printf '# Prune\\n\\n## Cut the dead wood\\nvalidate: touch pruned\\n' | cryo-agent propose -
  printf '# Graft\\n\\n## Take scions\\nvalidate: touch grafted\\n' | cryo-agent propose - ;;
3) cryo-agent reply "Forty trees" ;;
4) cryo-agent reply "No frost" ;;
*) cryo-agent send "Shall I net the cherries?" --question
  cryo-agent alert email keeper "The orchard agent is silent" ;;
esac
cryo-agent hibernate --wake ${inHours(72)} --until-file "frost/*.txt" --summary "Round $CRYO_SESSION"`;

const LOOPS = {
  "loops/weigh.toml": 'run = "echo 12 kg"\ncron = "0 6 * * *"\n',
  "loops/pump.toml": 'run = "echo dry; exit 3"\nmax_retries = 0\ncircuit_breaker = 1\n',
  "loops/mow.toml": 'prompt = "Mow the rows"\ncron = "0 9 * * 6"\n',
  "loops/labels.toml": 'run = "true"\nwatch = ["labels/*.txt"]\n',
};

test("the chamber", async () => {
  const scene = await setScene(RELEASE, NOW);
  const { chamber, servers } = scene;
  const files = { "cryo.toml": SETTINGS, "plan.md": "# Tend the orchard\n", ...LOOPS };
  for (const [name, text] of Object.entries(files)) chamber.write(name, text);
  chamber.write(".cryo/env", `HOOK=${servers.hook.url}/in/orchard-news\nSECOND_KEY=not-a-real-key\n`, 0o600);
  chamber.write("agent.sh", `#!/bin/sh\n${AGENT}\n`, 0o755);
  chamber.write("../bot.rc", servers.zulip.zuliprc());
  const stream = ["--stream", "agents", "--topic", "garden", "--allow", OWNER.email];
  await chamber.ok("zulip", "init", "--config", "../bot.rc", ...stream);
  await chamber.ok("gh", "init", "--repo", REPO, "--endpoint", servers.gh.endpoint);
  for (const channel of ["zulip", "gh"]) await chamber.ok(channel, "sync");

  // The first provider's quota is spent, so the second session runs on the other.
  await chamber.ok("start", "--max-session-duration", "90");
  await chamber.sessions(2);
  servers.zulip.say(OWNER, "How many trees?");
  await chamber.sessions(3);
  servers.gh.say(GH_OWNER, "Any frost?");
  await chamber.sessions(4);
  await chamber.ok("loop", "pause", "mow");
  await chamber.ok("loop", "run", "weigh");
  await chamber.sessions(5);
  await chamber.ok("loop", "run", "pump");
  await chamber.sessions(6);
  await chamber.ok("zulip", "push");
  await chamber.untilStatus(
    "every delivery",
    ({ outbox, loops }) => !outbox && loops.some((l) => l.status === "tripped"),
  );
  await chamber.ok("receive", "--new");

  // The last message reaches Zulip and GitHub, but not the webhook.
  servers.hook.fault = () => ({ status: 503 });
  await chamber.ok("wake");
  await chamber.sessions(7);
  await until("the question to be posted", async () => {
    const { channels } = await chamber.status();
    return channels.every(({ name, waiting }) => waiting === (name === "webhook" ? 1 : 0));
  });
  await chamber.ok("web", "--port", "0");
  await chamber.ok("web", "--stop");
  await chamber.ok("stop");

  for (const id of ["p1", "p2"]) await chamber.ok("preview", id);
  await chamber.ok("approve", "p1");
  await chamber.ok("send", "The crates have come", "--from", "keeper", "--subject", "Crates");
  // Neither edit counts: the approved copy runs, under the settings that were loaded.
  chamber.write("messages/proposals/p1.md", "# Prune\n\n## Fell it\nvalidate: touch felled\n");
  chamber.write("cryo.toml", SETTINGS.replace("cost_per_day = 5", "cost_per_day = 500"));
  saveFixture(scene, RELEASE, "07b6539");
});

test("the surface", async () => {
  writeJson("07b6539/surface.json", { ...(await survey(RELEASE)), ...declarationsOf(RELEASE, "docs/api.md") });
});
