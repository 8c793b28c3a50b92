import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/soak/**/*.soak.ts"],
    testTimeout: 90 * 60_000,
    hookTimeout: 60_000,
    // One at a time, so that each prints figures that the others didn't slow down.
    fileParallelism: false,
    env: { TZ: "UTC" },
  },
});
