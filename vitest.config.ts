import { defineConfig } from "vitest/config";
import { vitePi } from "./scripts/build-pi.mjs";
import { viteInkSwaps } from "./scripts/ink-swaps.mjs";

export default defineConfig({
  plugins: [viteInkSwaps, vitePi],
  test: {
    server: { deps: { inline: [/node_modules\/ink(-testing-library)?\//] } },
    include: ["test/**/*.test.{ts,tsx}"],
    exclude: ["test/slow/**"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
