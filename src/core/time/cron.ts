import { Cron } from "croner";
import { messageOf } from "../errors.ts";
import { fromWall, toWall, type Zone } from "./zone.ts";

/**
 * The first slot after `after`. Slots are found in wall time and then placed in the zone,
 * so one in a repeated hour comes once, and one in a skipped hour still comes.
 */
export function nextCronSlot(line: string, after: number, zone: Zone): number | null {
  const cron = new Cron(line, { utcOffset: 0 });
  let wall = cron.nextRun(new Date(toWall(after, zone)));
  while (wall !== null && fromWall(wall.getTime(), zone) <= after) wall = cron.nextRun(wall);
  return wall === null ? null : fromWall(wall.getTime(), zone);
}

/** What is wrong with a cron line, or null. */
export function cronProblem(line: string): string | null {
  // Croner would take a line with a colon for a single date.
  if (line.includes(":")) return "it has a colon";
  try {
    return nextCronSlot(line, 0, null) === null ? "it never matches" : null;
  } catch (error) {
    return messageOf(error).replace(/^CronPattern: /, "");
  }
}
