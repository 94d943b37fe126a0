import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["test/**/*.test.{ts,tsx}"], exclude: ["test/slow/**"], testTimeout: 60_000, hookTimeout: 60_000 },
});
