// Puts src/terminal/ink-output.ts in the place of Ink's own output.js, in the bundle and in the tests alike.
import { fileURLToPath } from "node:url";

const LEAN_OUTPUT = fileURLToPath(new URL("../src/terminal/ink-output.ts", import.meta.url));

const swapped = (path, importer = "") =>
  path === "./output.js" && /\/ink\/build\/renderer\.js/.test(importer) ? LEAN_OUTPUT : undefined;

export const esbuildInkSwaps = {
  name: "ink-swaps",
  setup(build) {
    build.onResolve({ filter: /^\.\/output\.js$/ }, ({ path, importer }) => {
      const lean = swapped(path, importer);
      return lean && { path: lean };
    });
    // Ink loads this only for React's developer tools, whose package is not installed.
    build.onLoad({ filter: /\/ink\/build\/devtools\.js$/ }, () => ({ contents: "" }));
  },
};

/** Vite must be the one to load Ink: add `ink` and `ink-testing-library` to `test.server.deps.inline`. */
export const viteInkSwaps = { name: "ink-swaps", enforce: "pre", resolveId: swapped };
