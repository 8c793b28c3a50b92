import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { sendSignal } from "../../src/system/processes.ts";
import { makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";
import { Node } from "./pod.ts";

const MOVES = Number(process.env.MOVES);

/** The kernel's lock shows any overlap, in whatever namespace. An agent whose daemon is gone stays, as a real one would. */
const AGENT = `
exec 9>>/data/session.lock
flock -n 9 || echo "$CRYO_SESSION" >> /data/overlaps
tokens=$(grep -o 'token-[0-9]*-end' "$CRYO_PROMPT_FILE" | sed s/token/answer/ | sort -u | tr '\\n' ' ')
sleep 0.2
[ -z "$tokens" ] || cryo-agent reply "read $tokens" || sleep 600
cryo-agent hibernate --idle || sleep 600`;

const SETTINGS = `
backoff_base = 0.02
backoff_cap = 0.02
fallback_alert = "outbox"
[limits]
sessions_per_hour = 0
[[providers]]
name = "one"
env = { API_KEY = "a-fake-key" }`;

async function deploy(...flags) {
  const source = makeChamber({
    agent: AGENT,
    settings: SETTINGS,
    files: { "loops/rare.toml": 'cron = "0 0 29 2 *"\nrun = "true"' },
  });
  const { items } = await source.json("kubernetes", "--image", "cryo:1", ...flags);
  const node = new Node(join(source.root, "node"), items, {
    CRYO_CLAIM_SECONDS: 3,
    PROVIDERS_ONE_API_KEY: "a-fake-key",
  });
  const pods = [];
  onTestFinished(() => Promise.all(pods.map((pod) => pod.remove())));
  // The same helpers, on the volume.
  const chamber = Object.assign(Object.create(source), { dir: join(node.data, "chamber") });
  const start = async () => pods[pods.push(await node.start()) - 1];
  return { node, chamber, start };
}

test("a pod runs as no root, can't write its ConfigMap, and keeps a second pod out", async () => {
  const { node, chamber, start } = await deploy();
  const pod = await (await start()).untilUp();
  const probe = node.spec.containers[0].livenessProbe.exec.command;
  await chamber.sessions(1);
  expect((await pod.exec("id", "-u")).stdout).toBe("1000");
  expect((await pod.exec("touch", "/etc/cryo/settings/new")).stderr).toContain("Read-only file system");
  expect((await pod.exec(...probe)).stdout).toBe("live");
  const second = await (await start()).exited;
  expect(second.exitCode).toBe(1);
  expect(second.all).toContain(`already running on ${pod.host}`);
  console.log(
    `The daemon in its pod: ${/VmRSS:\s*(.*)/.exec(fs.readFileSync(`/proc/${pod.daemon}/status`, "utf8"))[1]}`,
  );

  sendSignal(pod.daemon, "SIGSTOP");
  expect(await pod.exec(...probe, "--timeout", "1s")).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/^frozen/),
  });
});

test("a CronJob's pod answers the mail that waits, and exits", async () => {
  const { chamber, start } = await deploy("--tick", "@hourly");
  const first = await (await start()).exited;
  expect(first.exitCode, first.all).toBe(0);
  chamber.drop("1.md", "token-1-end");
  expect((await (await start()).exited).exitCode).toBe(0);
  expect(
    chamber
      .list("messages/outbox")
      .map((name) => chamber.read(`messages/outbox/${name}`))
      .join(),
  ).toContain("answer-1-end");
});

test(`${MOVES} moves under mail lose no message, and no sessions overlap`, { timeout: 30_000 * MOVES }, async () => {
  const { node, chamber, start } = await deploy();
  const startedMs = performance.now();
  let pod = await (await start()).untilUp();
  await until("the first save", () => chamber.exists("timer.json"));
  let sent = 0;
  const mail = setInterval(() => chamber.drop(`${++sent}.md`, `token-${sent}-end`), 250);
  onTestFinished(() => clearInterval(mail));
  const moves = { stop: 0, kill: 0, freeze: 0, inSession: 0 };
  const move = fc.record({ way: fc.constantFrom("stop", "kill", "freeze"), afterMs: fc.noBias(fc.nat(900)) });

  for (const { way, afterMs } of fc.sample(fc.noBias(move), { seed: 1, numRuns: MOVES })) {
    const old = pod;
    const before = chamber.timer().session_number;
    await until("a new session", () => chamber.timer().session_number > before);
    await delay(afterMs);
    if (chamber.session()) moves.inSession += 1;
    if (way === "freeze") sendSignal(old.daemon, "SIGSTOP");
    else sendSignal(old.init, way === "stop" ? "SIGTERM" : "SIGKILL");
    if (way === "stop") expect((await old.exited).exitCode, old.output).toBe(0);
    if (way === "kill") await old.exited;
    const frozenIn = chamber.timer().session_number;
    pod = await (await start()).untilUp();
    if (way === "freeze") {
      await until("the new owner's first session", () => chamber.timer().session_number > frozenIn);
      await delay(afterMs);
      sendSignal(old.daemon, "SIGCONT");
      expect(await old.exited).toMatchObject({ exitCode: 1, all: expect.stringContaining("taken the chamber over") });
    }
    moves[way] += 1;
  }
  clearInterval(mail);
  await until("an empty inbox", () => chamber.inbox().length === 0 && !chamber.session());

  const posted = chamber.list("messages/outbox").map((name) => chamber.read(`messages/outbox/${name}`));
  const answered = new Set(posted.join().match(/answer-\d+-end/g));
  const numbers = Array.from({ length: sent }, (_, index) => index + 1);
  const sessions = chamber.history().map(({ session }) => session);
  console.log({
    ...moves,
    messages: sent,
    sessions: sessions.length,
    seconds: Math.round((performance.now() - startedMs) / 1000),
  });
  expect(numbers.filter((number) => !answered.has(`answer-${number}-end`))).toEqual([]);
  expect(chamber.list("messages/inbox/archive")).toEqual(numbers.map((number) => `${number}.md`).sort());
  expect(sessions).toEqual(sessions.map((_, index) => index + 1));
  expect(fs.existsSync(join(node.data, "overlaps"))).toBe(false);
});
