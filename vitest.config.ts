import { defineConfig } from "vitest/config";

/** The long tier, by kind. `!(…)` names what stays in the quick tier, to show that its area is wired up. */
const LONG = [
  // The built programs under kills, upgrades, services, full disks and many chambers.
  "test/e2e/!(chamber|session|known-agents|attachments|saved-mail|unattended).test.ts",
  "test/e2e/loops/!(commands).test.ts",
  "test/examples/!(examples).test.ts",
  "test/release/!(surface).test.ts",
  // The commands around the real sandbox.
  "test/sandbox/commands.test.ts",
  "test/sandbox/later.test.ts",
  "test/sandbox/logins.test.ts",
  "test/sandbox/table.test.ts",
  "test/sandbox/tasks.test.ts",
  // An agent that misbehaves in every way.
  "test/agents/acp/sessions.test.ts",
  // Real git.
  "test/checkpoints/!(undo).test.ts",
  "test/chamber/git/*.test.ts",
  "test/tasks/{kill,repositories,pull-requests}.test.ts",
  // Daemons that talk to stand-ins for the chats.
  "test/channels/{chat,delivery,github,slack,telegram,telegram-chat,zulip}.test.ts",
  // Real terminals, servers and a browser.
  "test/tui/!(chat|presses|widgets).test.ts",
  "test/web/{all,command,hooks,page,settings}.test.ts",
  // Months of simulated faults.
  "test/simulation/*.test.ts",
];

/** These replace modules, which other files in the same worker would see. */
const MOCKING = ["test/cli/help.test.ts"];

export default defineConfig({
  test: {
    testTimeout: 120_000,
    hookTimeout: 30_000,
    // Most tests wait on real processes, so they overlap well even on two cores.
    maxWorkers: 5,
    env: { TZ: "UTC" },
    // Sharing workers saves loading the source again for every file.
    isolate: false,
    projects: [
      { extends: true, test: { name: "quick", include: ["test/**/*.test.ts"], exclude: [...LONG, ...MOCKING] } },
      { extends: true, test: { name: "quick-isolated", include: MOCKING, isolate: true } },
      { extends: true, test: { name: "long", include: LONG, testTimeout: 300_000 } },
    ],
  },
});
