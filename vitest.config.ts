import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { vitePi } from "./scripts/build-pi.mjs";
import { viteInkSwaps } from "./scripts/ink-swaps.mjs";

export default defineConfig({
  plugins: [viteInkSwaps, vitePi],
  test: {
    server: { deps: { inline: [/node_modules\/ink(-testing-library)?\//] } },
    include: ["test/**/*.test.{ts,tsx}"],
    exclude: ["test/slow/**"],
    // Most tests wait on git and shells, so even two cores are better used by two workers.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
