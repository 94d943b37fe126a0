// Builds dist/: the command, the room, the demo and the Pi extension, each a bundle of its own.
import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { esbuildPi } from "./build-pi.mjs";
import { buildQuick } from "./build-quick.mjs";
import { esbuildInkSwaps } from "./ink-swaps.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));

// A running room may still load the chunks of the build that it came from, so only a package starts from nothing.
if (process.argv.includes("--clean")) rmSync(`${root}/dist`, { recursive: true, force: true });

const shared = {
  absWorkingDir: root,
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  jsx: "automatic",
  define: { "process.env.NODE_ENV": '"production"' },
  logLevel: "warning",
};

const bundle = (name, entry, plugins) =>
  build({
    ...shared,
    entryPoints: { [name]: entry },
    outdir: "dist",
    chunkNames: `${name}/[hash]`,
    splitting: true,
    format: "esm",
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
    plugins,
  });

await Promise.all([
  build({ ...shared, entryPoints: ["src/cli/bin.ts"], outfile: "dist/piroom.cjs", format: "cjs" }),
  buildQuick("status", shared),
  buildQuick("plan", shared),
  bundle("piroom", "src/cli/main.ts", [esbuildPi, esbuildInkSwaps]),
  bundle("room", "src/room/main.ts", [esbuildPi]),
  bundle("demo", "demo/host.ts", []),
  bundle("extension", "src/cli/extension.ts", []),
]);
