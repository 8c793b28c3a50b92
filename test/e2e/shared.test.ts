import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { currentOwner } from "../../src/system/ownership.ts";
import { Random } from "../simulation/random.ts";
import { IDLE_AGENT, makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";

/** Chambers of one user, with a shared `config.toml`. */
function makeChambers(count, config, options) {
  const first = makeChamber({ name: "c0", ...options });
  const others = Array.from({ length: count - 1 }, (_, index) => {
    const other = Object.assign(Object.create(first), { dir: join(first.root, `c${index + 1}`) });
    fs.cpSync(first.dir, other.dir, { recursive: true });
    return other;
  });
  const configure = (text) => first.write(join(first.home, ".config/cryo/config.toml"), text);
  configure(config);
  return { chambers: [first, ...others], configure };
}

test("one budget holds every chamber, and a slip in its file lifts nothing", async () => {
  const {
    chambers: [a, b],
    configure,
  } = makeChambers(2, "[limits]\ncost_per_day = 1", { agent: `cryo-agent usage --cost 1; ${IDLE_AGENT}` });
  await a.ok("tick");
  configure("[limits]\ncost_per_day = one");
  await b.start();
  const status = await b.untilStatus("the hold", ({ phase }) => phase === "held");
  expect([status.reason, b.history()]).toEqual([expect.stringContaining("cost_per_day of all chambers"), []]);
  expect(status.attention).toMatchObject([{ kind: "settings", text: expect.stringContaining("config.toml: line 2") }]);
  await expect.poll(() => b.ok("ps"), { timeout: 30_000 }).toContain("cost_per_day of all chambers ($1.00) is used up");
  configure("[limits]\ncost_per_day = 2");
  await b.request("ping");
  await b.sessions(1);
});

test("a spent quota is found once for an account, and the shared [notify] tells of it", async () => {
  const options = {
    settings: 'account = "max"',
    agent: "echo 'You have exhausted your daily quota on this model.'; exit 1",
  };
  const {
    chambers: [a, b],
  } = makeChambers(2, `[notify]\ncommand = 'cat >>"$TEST_ROOT/told"'`, options);
  await a.ok("tick");
  await b.ok("tick");
  expect([a.history()[0].cause, b.history()]).toEqual(["quota", []]);
  expect(a.read(join(a.root, "told"))).toContain("quota");
});

test("a damaged note of a place's last agent closes no place", async () => {
  const {
    chambers: [chamber],
  } = makeChambers(1, "[limits]\nparallel_sessions = 1", {});
  chamber.write(join(chamber.home, ".local/state/cryo/shared/places/1/agent.json"), "");
  await chamber.start(1);
  expect(await chamber.ok("wake")).not.toContain("must wait");
  await chamber.sessions(2);
});

test("a frozen daemon loses its place, and its agent is ended before the next starts", async () => {
  const {
    chambers: [a, b],
  } = makeChambers(2, "[limits]\nparallel_sessions = 1", { env: { CRYO_CLAIM_SECONDS: "6" } });
  a.setAgent("echo $$ > ../first; sleep 600");
  b.setAgent(`ps -o stat= -p "$(cat ../first)" | grep -v Z > beside; ${IDLE_AGENT}`);
  await a.start();
  await a.untilFile("../first");
  process.kill(a.timer().pid, "SIGSTOP");
  await b.start(1);
  expect(b.read("beside")).toBe("");
});

const [COUNT, PARALLEL, MESSAGES, KILLS] = [20, 3, 2, 12];

test("20 chambers under random kills keep to parallel_sessions, all get their turn, and each cost counts once", async () => {
  // An agent outlives its daemon, and counts the others that are alive as it starts.
  const agent = `touch "$TEST_ROOT/agents/$$"
for pid in $(ls "$TEST_ROOT/agents"); do case $(ps -o stat= -p $pid) in ""|Z*) rm -f "$TEST_ROOT/agents/$pid";; *) echo;; esac; done | wc -l >>"$TEST_ROOT/alive"
cryo-agent usage --cost 0.25 && ${IDLE_AGENT} || exec sleep 600`;
  const config = `[limits]\nparallel_sessions = ${PARALLEL}\ncost_per_day = 1000`;
  const { chambers } = makeChambers(COUNT, config, { agent, settings: "backoff_base = 0.05" });
  const [first] = chambers;
  fs.mkdirSync(join(first.root, "agents"));
  const random = new Random(Number(process.env.KILL_SEED ?? 1));
  await Promise.all(chambers.map((chamber) => chamber.start()));
  for (let kill = 0; kill < KILLS; kill += 1) {
    for (const chamber of kill < MESSAGES ? chambers : [random.pick(chambers)]) chamber.drop(`${kill}.md`, "Work.");
    const running = chambers.filter((chamber) => chamber.session());
    const victim = random.pick(running.length > 0 && random.chance(0.7) ? running : chambers);
    await victim.killDaemon();
    await victim.start();
  }
  const isDone = (chamber) =>
    chamber.inbox().length === 0 && !chamber.session() && chamber.timer().pending.length === 0;
  await until("every chamber to finish", () => chambers.every(isDone), 180_000);

  const shared = join(first.home, ".local/state/cryo/shared");
  const alive = first.read(join(first.root, "alive")).trim().split(/\s+/).map(Number);
  expect(Math.max(...alive)).toBeLessThanOrEqual(PARALLEL);
  // A killed daemon's name stays on its place until another needs that one.
  const places = fs.readdirSync(join(shared, "places")).map((name) => join(shared, "places", name));
  await until("every place to be free", async () => !(await Promise.all(places.map(currentOwner))).some(Boolean));
  const lines = first.list(join(shared, "spend")).flatMap((day) =>
    first
      .read(join(shared, "spend", day))
      .trim()
      .split("\n"),
  );
  const ledger = [...new Set(lines)].reduce((sum, line) => sum + Number(line.split(" ")[1]), 0);
  const spent = chambers.flatMap((chamber) => chamber.history()).reduce((sum, { cost_usd }) => sum + cost_usd, 0);
  expect([spent >= COUNT * 0.25, ledger]).toEqual([true, spent]);
});
