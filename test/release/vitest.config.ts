import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["test/release/*.record.ts"], testTimeout: 180_000, env: { TZ: "UTC" } },
});
