// The tests that need more than Node and git, or more than a few seconds.
import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

export default defineConfig({
  ...base,
  test: { ...base.test, include: ["test/slow/*.test.ts"], exclude: [], testTimeout: 900_000, fileParallelism: false },
});
