import { expect, test } from "vitest";
import { renderStatus } from "../../src/cli/views/status.ts";

test("the status of a daemon that has yet to upgrade itself is refused with the way out", () => {
  expect(() => renderStatus({ name: "old", reason: "Session 3 is running." })).toThrow(/cryo restart.*Session 3/);
});
