import { CRYO, CRYO_AGENT } from "../support/chamber.ts";
import { againstFloor, ageChamber, timeNode, withChamber } from "./measure.ts";

const RUNS = 151;

function versus({ ms, floorMs, ratio }) {
  return `${ms.toFixed(1)} ms, ${ratio.toFixed(2)} × floor (${floorMs.toFixed(1)} ms)`;
}

export function note() {
  return withChamber({ agent: "touch running; sleep 600" }, async (chamber) => {
    await chamber.start();
    await chamber.untilFile("running");
    const result = await againstFloor(chamber, RUNS, () =>
      timeNode(chamber, [CRYO_AGENT, "note", "Checked the build."]),
    );
    return [{ figure: "cryo-agent note", result: versus(result), target: "1.35 × floor", met: result.ratio <= 1.35 }];
  });
}

export async function status() {
  const measure = (sessions) =>
    withChamber({}, async (chamber) => {
      if (sessions > 0) ageChamber(chamber, sessions);
      await chamber.start();
      await chamber.untilStatus("a session", ({ latest }) => latest?.session > sessions);
      const running = await againstFloor(chamber, RUNS, () => timeNode(chamber, [CRYO, "status"]));
      await chamber.ok("stop");
      return { running, stopped: await againstFloor(chamber, RUNS, () => timeNode(chamber, [CRYO, "status"])) };
    });
  const [fresh, aged] = [await measure(0), await measure(100_000)];
  return ["running", "stopped"].flatMap((daemon) => [
    {
      figure: `cryo status, daemon ${daemon}`,
      result: versus(fresh[daemon]),
      target: "2 × floor",
      met: fresh[daemon].ratio <= 2,
    },
    {
      figure: "  after 100,000 sessions",
      result: versus(aged[daemon]),
      target: "2 × floor, and within 20%",
      met: aged[daemon].ratio <= Math.min(2, fresh[daemon].ratio * 1.2),
    },
  ]);
}
