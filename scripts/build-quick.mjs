// Builds the command a second time for each of the read commands: one CommonJS script, with V8's bytecode for it.
// Their time is nearly all start-up, and a third of that went to Node's module loader and to compiling.
import { readFile, writeFile } from "node:fs/promises";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build } from "esbuild";

/** Keeps one of the modules that program.ts loads on demand. */
const only = (name) => ({
  name: "one-command",
  setup(build) {
    build.onResolve({ filter: /^\./ }, ({ path, importer, kind }) =>
      kind === "dynamic-import" && importer.endsWith("/cli/program.ts") && path !== `./${name}.ts`
        ? { external: true }
        : undefined,
    );
    // Commander wants it for subcommands that are programs of their own, and there are none.
    build.onResolve({ filter: /^node:child_process$/ }, ({ importer }) =>
      importer.includes("/commander/") ? { path: "nothing", namespace: "nothing" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "nothing" }, () => ({ contents: "" }));
  },
});

/** src/cli/bin.ts runs what this writes. */
export async function buildQuick(name, shared) {
  const outfile = `${shared.absWorkingDir}/dist/quick/${name}.js`;
  await build({
    ...shared,
    entryPoints: ["src/cli/main.ts"],
    outfile,
    format: "cjs",
    define: { ...shared.define, "import.meta.url": "ownUrl" },
    supported: { "dynamic-import": false },
    banner: { js: "(function (require, ownUrl) {" },
    footer: { js: "})" },
    plugins: [only(name)],
  });
  const source = await readFile(outfile, "utf8");
  setFlagsFromString("--no-lazy");
  const script = new Script(source);
  // V8 takes bytecode only under the flags that it was stored with.
  setFlagsFromString("--lazy");
  await writeFile(`${outfile}.bytecode`, script.createCachedData());
}
