import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/systemd/*.check.ts"],
    testTimeout: 900_000,
    hookTimeout: 600_000,
    bail: 1,
    fileParallelism: false,
    reporters: "verbose",
  },
});
