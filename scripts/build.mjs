// Builds dist/: the command, the room, the demo and the Pi extension, each a bundle of its own.
import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { esbuildPi } from "./build-pi.mjs";
import { esbuildInkSwaps } from "./ink-swaps.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));

// A running room may still load the chunks of the build that it came from, so only a package starts from nothing.
if (process.argv.includes("--clean")) rmSync(`${root}/dist`, { recursive: true, force: true });

const bundle = (name, entry, plugins) =>
  build({
    absWorkingDir: root,
    entryPoints: { [name]: entry },
    outdir: "dist",
    chunkNames: `${name}/[hash]`,
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    platform: "node",
    target: "node20",
    jsx: "automatic",
    define: { "process.env.NODE_ENV": '"production"' },
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
    logLevel: "warning",
    plugins,
  });

await Promise.all([
  bundle("piroom", "src/cli/main.ts", [esbuildPi, esbuildInkSwaps]),
  bundle("room", "src/room/main.ts", [esbuildPi]),
  bundle("demo", "demo/host.ts", []),
  bundle("extension", "src/cli/extension.ts", []),
]);
