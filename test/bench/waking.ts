import { renameSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { againstFloor, ageChamber, NO_LIMITS, versus, wallMs, withChamber } from "./measure.ts";

const RUNS = 31;
/** Long enough for a session to be over, so that no polling runs beside what is measured. */
const QUIET_MS = 300;
const STAMP = "#!/bin/sh\ndate +%s%N > started\n";

/** The agent's first command notes the time. The harness's own agent would copy the prompt first. */
function withAgent(script, use) {
  return withChamber({ settings: NO_LIMITS }, (chamber) => {
    chamber.write("agent.sh", script);
    return use(chamber);
  });
}

async function mailOnce(chamber) {
  const { session } = await chamber.status();
  chamber.write("note.md", "How is it going?\n");
  await delay(50);
  const sentAt = wallMs();
  renameSync(chamber.path("note.md"), chamber.path(`messages/inbox/note-${session}.md`));
  await delay(QUIET_MS);
  const { latest } = await chamber.untilStatus("the session", (now) => now.latest.session > session);
  return {
    toStartMs: Number(chamber.read("started")) / 1e6 - sentAt,
    toEndMs: Date.parse(latest.ended_at) + 1 - sentAt,
  };
}

export async function mail() {
  const measure = (sessions) =>
    withAgent(`${STAMP}cryo-agent hibernate --idle\n`, async (chamber) => {
      if (sessions > 0) ageChamber(chamber, sessions);
      await chamber.start();
      await chamber.untilStatus("a session", ({ latest }) => latest?.session > sessions);
      const timed = await againstFloor(chamber, RUNS, async () => (await mailOnce(chamber)).toStartMs);
      return { result: versus(timed), target: "0.8 × floor", met: timed.ratio <= 0.8 };
    });
  return [
    { figure: "File renamed in, to agent running", ...(await measure(0)) },
    { figure: "  after 100,000 sessions", ...(await measure(100_000)) },
  ];
}

export function roundTrip() {
  const script = '#!/bin/sh\ncryo-agent note "Read it."\ncryo-agent reply "Fine."\ncryo-agent hibernate --idle\n';
  return withAgent(script, async (chamber) => {
    await chamber.start(1);
    const timed = await againstFloor(chamber, RUNS, async () => (await mailOnce(chamber)).toEndMs);
    const [result, met] = [versus(timed), timed.ratio <= 7];
    return [{ figure: "Message to note, reply, hibernate and end", result, target: "7 × floor", met }];
  });
}

export function wake() {
  return withAgent(`${STAMP}cryo-agent hibernate --wake +1s\n`, async (chamber) => {
    await chamber.start(1);
    const timed = await againstFloor(chamber, 15, async () => {
      await chamber.untilStatus("sleep", ({ phase }) => phase === "hibernating");
      const dueAt = Date.parse(chamber.timer().next_wake);
      await delay(dueAt - Date.now() + QUIET_MS);
      return Number(chamber.read("started")) / 1e6 - dueAt;
    });
    const [result, met] = [versus(timed), timed.ratio <= 0.8];
    return [{ figure: "Scheduled wake, to agent running", result, target: "0.8 × floor", met }];
  });
}
