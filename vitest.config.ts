import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 60_000,
    hookTimeout: 30_000,
    // Most tests wait on real processes, so they overlap well even on two cores.
    maxWorkers: 4,
    env: { TZ: "UTC" },
  },
});
