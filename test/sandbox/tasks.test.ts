import * as fs from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { makeSandboxed, sandboxTest } from "../support/sandbox.ts";
import { makeBacklog } from "../support/tasks.ts";
import { until } from "../support/until.ts";

sandboxTest("main reads the repository that `repo` names, but not its keys", async () => {
  const chamber = makeBacklog({ make: makeSandboxed });
  fs.mkdirSync(join(chamber.repo, "web"));
  for (const name of [".env", "web/.env"]) fs.writeFileSync(join(chamber.repo, name), "KEY=dummy-key\n");
  const read = "cd ../repo; cat shared.txt .env web/.env 2>/dev/null; true";
  expect((await chamber.ok("sandbox", "--", "sh", "-c", read)).trim()).toBe("start");
});

sandboxTest(
  "a CLI's settings that the user commits while a task runs are not taken for the agent's change",
  async () => {
    const chamber = makeBacklog({
      make: makeSandboxed,
      agent: 'until [ -f "$CRYO_DIR/go" ]; do sleep 0.05; done; echo mine > shared.txt',
      backlog: { a: "Say mine" },
    });
    chamber.commit({ "opencode.json": '{"model":"old"}' });
    await chamber.start();
    await until("its session", () => chamber.timer().runs[0]?.session?.process);
    chamber.commit({ "opencode.json": '{"model":"new"}', "shared.txt": "theirs\n" });
    chamber.write("go", "");
    await until("it is done", async () => (await chamber.rows()).a?.status === "done", 110_000);

    expect(chamber.git("show", "cryo/chamber:shared.txt")).toBe("mine");
    expect(chamber.git("show", "cryo/chamber:opencode.json")).toBe('{"model":"new"}');
    expect(chamber.outbox().join()).not.toContain("opencode.json");
  },
);
