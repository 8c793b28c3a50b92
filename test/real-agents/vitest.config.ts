import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/real-agents/*.check.ts"],
    testTimeout: 180_000,
    hookTimeout: 60_000,
    fileParallelism: false,
    reporters: "verbose",
    env: { TZ: "UTC" },
  },
});
