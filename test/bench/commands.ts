import { CRYO, CRYO_AGENT } from "../support/chamber.ts";
import { againstFloor, ageChamber, timeNode, versus, withChamber } from "./measure.ts";

const RUNS = 151;

export function note() {
  return withChamber({ agent: "touch running; sleep 600" }, async (chamber) => {
    await chamber.start();
    await chamber.untilFile("running");
    const result = await againstFloor(chamber, RUNS, () =>
      timeNode(chamber, [CRYO_AGENT, "note", "Checked the build."]),
    );
    return [{ figure: "cryo-agent note", result: versus(result), target: "1.8 × floor", met: result.ratio <= 1.8 }];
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
      target: "4 × floor",
      met: fresh[daemon].ratio <= 4,
    },
    {
      figure: "  after 100,000 sessions",
      result: versus(aged[daemon]),
      target: "2 × a new chamber",
      met: aged[daemon].ratio <= 2 * fresh[daemon].ratio,
    },
  ]);
}
