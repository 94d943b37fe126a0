// Replaces the parts of Ink that the screen's benchmark shows to be slow, in the bundle and in the tests alike.
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";

const lean = (name) => fileURLToPath(new URL(`../src/terminal/${name}.ts`, import.meta.url));

function swapped(path, importer = "") {
  if (path === "./output.js" && /\/ink\/build\/renderer\.js/.test(importer)) return lean("ink-output");
  return path === "string-width" && importer.includes("/node_modules/") ? lean("ink-width") : undefined;
}

/** These change how long the screen takes to load, and nothing that it does. Each must match, or the build fails. */
const PATCHES = [
  // Yoga would load the whole of Node's HTTP client, to read the WebAssembly that is in its own source.
  [/yoga-wasm-base64-esm\.js$/, /"function"!=typeof fetch/g, "true"],
  // Compiling the set of all emoji is slow. One UTF-16 unit needs no test: those that are emoji are wide anyway.
  [
    /pi-tui\/dist\/utils\.js$/,
    /^const rgiEmojiRegex = \/(.*)\/v;$/m,
    "let rgi; const rgiEmojiRegex = { test: (text) => text.length > 1 && (rgi ??= new RegExp(String.raw`$1`, 'v')).test(text) };",
  ],
  // Ink loads this only for React's developer tools, whose package is not installed.
  [/\/ink\/build\/devtools\.js$/, /^.*$/s, ""],
];

export const esbuildInkSwaps = {
  name: "ink-swaps",
  setup(build) {
    build.onResolve({ filter: /^(\.\/output\.js|string-width)$/ }, ({ path, importer }) => {
      const replacement = swapped(path, importer);
      return replacement && { path: replacement };
    });
    for (const [filter, pattern, replacement] of PATCHES) {
      build.onLoad({ filter }, async ({ path }) => {
        const source = await readFile(path, "utf8");
        if (source.search(pattern) < 0)
          throw new Error(`${path} no longer has ${pattern}: mend scripts/ink-swaps.mjs.`);
        return { contents: source.replace(pattern, replacement) };
      });
    }
  },
};

/** Vite must be the one to load Ink: `ink` and `ink-testing-library` are in `test.server.deps.inline`. */
export const viteInkSwaps = {
  name: "ink-swaps",
  enforce: "pre",
  resolveId: swapped,
  // Ink's source maps name files that its package lacks, and Vite would warn of each.
  load: (id) => (/\/node_modules\/ink(-testing-library)?\/build\/.*\.js$/.test(id) ? readFile(id, "utf8") : undefined),
};
