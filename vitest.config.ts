import { defineConfig } from "vitest/config";
import { vitePi } from "./scripts/build-pi.mjs";

export default defineConfig({
  plugins: [vitePi],
  test: { include: ["test/**/*.test.{ts,tsx}"], exclude: ["test/slow/**"], testTimeout: 60_000, hookTimeout: 60_000 },
});
