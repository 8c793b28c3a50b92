import { expect, test } from "vitest";
import { CLIS, chamberFor } from "./clis.ts";
import { startModel } from "./model/server.ts";

test.each(CLIS)("a session of %s is undone, and what a person wrote during it or later is kept", async (cli) => {
  const model = await startModel();
  const chamber = chamberFor({ [cli]: model }, 'tools = ["sed"]\n');
  chamber.write("prices.txt", "pears 4\napples 3\nplums 2\n");
  const steps = [
    { write: chamber.path("order.txt"), content: "ten pears\n" },
    { shell: "sed -i s/4/5/ prices.txt" },
    { shell: 'cryo-agent hibernate --idle --summary "Priced the pears"' },
  ];
  model.steps = () => {
    chamber.write("chapter.md", "Mine\n");
    return steps;
  };
  expect(await (await chamber.start()).sessions(1)).toMatchObject([{ outcome: "ok", files_changed: 3 }]);
  expect(await chamber.ok("diff", "1")).toContain("-pears 4\n+pears 5\n");

  chamber.write("prices.txt", `${chamber.read("prices.txt")}figs 7\n`);
  await chamber.ok("undo", "1", "--yes");
  expect(chamber.read("prices.txt")).toBe("pears 4\napples 3\nplums 2\nfigs 7\n");
  expect([chamber.exists("order.txt"), chamber.read("chapter.md")]).toEqual([false, "Mine\n"]);
});
