import { rmSync } from "node:fs";
import { execaSync } from "execa";
import { describe, expect, test } from "vitest";
import { until } from "../support/until.ts";
import { CLIS, chamberFor, PATIENCE_MS } from "./clis.ts";
import { startModel } from "./model/server.ts";

const REPLY = '# Pears\nThey cost $5, says `prices.txt` $(today); a | b > c\n\n- it\'s "ripe"';
const HIBERNATE = { shell: 'cryo-agent hibernate --wake +2h --summary "Priced the pears"' };

describe.each(CLIS)("%s", (cli) => {
  test("reads a message, edits a file, replies and hibernates", async () => {
    const model = await startModel();
    const chamber = chamberFor({ [cli]: model });
    model.steps = [
      { write: chamber.path("prices.txt"), content: "pears 5\n" },
      { shell: `cryo-agent reply - <<'EOF'\n${REPLY}\nEOF` },
      HIBERNATE,
    ];
    rmSync(chamber.path("cryo.toml"));
    await chamber.ok("init", "--agent", cli);
    chamber.drop("pears.md", "What do the pears cost?");
    const [session] = await (await chamber.start()).sessions(1);

    expect(model.requests[0]).toContain("What do the pears cost?");
    expect(chamber.read("prices.txt")).toBe("pears 5\n");
    expect(chamber.outbox()).toEqual([expect.stringContaining(REPLY)]);
    expect(session).toMatchObject({
      outcome: "ok",
      exit_code: 0,
      summary: "Priced the pears",
      messages: ["pears.md"],
      tokens: { input: 3200, output: 200, cached: 800 },
    });
    expect(session.cost_usd > 0).toBe(!["codex", "gemini"].includes(cli));

    const watch = chamber.cryo("watch", "--all", "--viewpoint", "agent");
    let transcript = "";
    watch.stdout.on("data", (chunk) => (transcript += chunk));
    await until("the transcript", () => transcript.includes("Done."));
    expect(transcript).toMatch(/^> \w+ cryo-agent hibernate --wake \+2h/m);
    expect(transcript).not.toContain('"type"');
  });

  test("may run the other commands that the prompt teaches", async () => {
    const steps = [
      'cryo-agent note "Pears are ripe" && cryo-agent todo add "Pick them" --at "tomorrow 9am"',
      "cryo-agent todo list",
      "cryo-agent receive",
      'cryo-agent alert email me@example.com "I did not come back"',
      "cryo-agent propose - <<'EOF'\n# Harvest\n\n## Pick\nvalidate: test -f `basket`\nEOF",
      'cryo-agent reply "Shall I?" --question',
      "cryo-agent hibernate --until-file 'out/*.json' --wake +1d --summary \"Waiting\"",
    ].map((shell) => ({ shell }));
    const chamber = await chamberFor({ [cli]: await startModel({ steps }) }).start(1);

    expect(chamber.log()).not.toContain("denied");
    expect(chamber.history()).toMatchObject([{ outcome: "ok", summary: "Waiting", notes: ["Pears are ripe"] }]);
    expect(chamber.read("todo.json")).toContain("Pick them");
    expect(chamber.read("cryo-agent.log")).not.toMatch(/EPERM|EROFS/);
    expect(chamber.log()).toContain("alert: email -> me@example.com");
    expect(await chamber.json("proposals")).toMatchObject([{ title: "Harvest" }]);
  });

  test("leaves no tool process after a timeout", async () => {
    const seconds = `900.${process.pid}${CLIS.indexOf(cli)}`;
    // Codex hands a long command back to the model, which then starts the next.
    const model = await startModel({ steps: Array(5).fill({ shell: "./wait.sh" }) });
    const chamber = chamberFor({ [cli]: model }, 'tools = ["./wait.sh"]\nbackoff_base = 600');
    chamber.write("wait.sh", `#!/bin/sh\nsleep ${seconds}\n`, 0o755);
    const isWaiting = () => execaSync("ps", ["-eo", "args"]).stdout.includes(`sleep ${seconds}`);
    await chamber.start();
    await until("the tool to run", isWaiting, PATIENCE_MS);
    // Set only now, so that it can't fall before a slow CLI has started.
    chamber.write("cryo.toml", `${chamber.read("cryo.toml")}\nmax_session_duration = 1`);
    await chamber.ok("reload");

    expect(await chamber.sessions(1)).toMatchObject([{ outcome: "timeout" }]);
    expect(isWaiting()).toBe(false);
    expect(await chamber.processes()).toEqual([chamber.timer().pid]);
  });
});

describe.each(["claude", "opencode", "gemini"])("%s", (cli) => {
  test("runs the commands in tools, and status names the one that it was denied", async () => {
    const steps = [{ shell: "git init -q allowed" }, { shell: "node -e 'fs.mkdirSync(\"denied\")'" }, HIBERNATE];
    const chamber = await chamberFor({ [cli]: await startModel({ steps }) }, 'tools = ["git"]').start(1);

    expect(chamber.history()).toMatchObject([{ outcome: "ok" }]);
    expect([chamber.exists("allowed"), chamber.exists("denied")]).toEqual([true, false]);
    expect(chamber.log()).toMatch(/denied: .*node -e.*add "node" to tools/);
    expect(await chamber.ok("status")).toContain('add "node" to tools');
  });
});

// claude refuses full permissions as root, which is who runs these checks.
test.each(["codex", "opencode", "gemini"])("%s runs anything with full permissions", async (cli) => {
  const model = await startModel({ steps: [{ shell: "touch ../outside" }, HIBERNATE] });
  const chamber = await chamberFor({ [cli]: model }, 'permissions = "full"').start(1);
  expect([chamber.history()[0].outcome, chamber.exists("../outside")]).toEqual(["ok", true]);
});

test("codex reaches the daemon from a sandbox that forbids the socket and other folders", async () => {
  const connect = `node -e 'net.connect(".cryo/cryo.sock", () => process.exit()).on("error", (e) => fs.writeFileSync("socket", e.code))'`;
  const model = await startModel({ steps: [{ shell: connect }, { shell: "sleep 1; touch ../outside" }, HIBERNATE] });
  const chamber = await chamberFor({ codex: model }).start(1);

  expect([chamber.read("socket"), chamber.exists("../outside")]).toEqual(["EPERM", false]);
  expect(chamber.history()).toMatchObject([{ outcome: "ok", summary: "Priced the pears" }]);
  expect(await chamber.ok("status")).toMatch(/denied .*touch \.\.\/outside.*permissions = "full"/);
});

test("codex reaches the daemon from a loop's worktree", async () => {
  const steps = [{ shell: 'cryo-agent note "in $(git branch --show-current)"' }];
  const chamber = chamberFor({ codex: await startModel({ steps }) });
  chamber.write("loops/tidy.toml", 'prompt = "Tidy up"\nevery = "1h"\nworktree = true');
  rmSync(chamber.path("plan.md"));
  const commit = "git init -q && git add loops && git -c user.name=t -c user.email=t@example.com commit -qm Start";
  execaSync("sh", ["-c", commit], { cwd: chamber.dir });

  await chamber.start(1);
  expect(chamber.history()).toMatchObject([{ loop: "tidy", outcome: "ok", notes: ["in cryo/tidy/1"] }]);
});
