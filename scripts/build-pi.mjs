// Bundles the built-in Pi so that a room loads only what sessions need: no interactive mode, highlighter or unused SDK.
// What is left out still loads, from the bundle or from the installed package, when something asks for it.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const BUNDLED = "@mariozechner/pi-coding-agent";
// Installed under other names, since Pi 1.x warns at every start of a package that depends on Pi's own.
const AGENT = "built-in-pi";
const AI = "built-in-pi-ai";

/** Source text for a `require` that finds what a package in node_modules would. */
const requireOf = (name) => `process.getBuiltinModule("module").createRequire(import.meta.resolve("${name}"))`;

/** Extensions import Pi under either name, and must get the copy that runs them. */
const EXTENSION_IMPORTS = {
  typebox: ["typebox", "@sinclair/typebox"],
  "typebox/compile": ["typebox/compile", "@sinclair/typebox/compile"],
  "typebox/value": ["typebox/value", "@sinclair/typebox/value"],
  ...Object.fromEntries(
    ["pi-agent-core", "pi-tui", "pi-ai", "pi-ai/oauth", "pi-coding-agent"].map((name) => [
      `@mariozechner/${name}`,
      [`@mariozechner/${name}`, `@earendil-works/${name}`],
    ]),
  ),
};

/** By file: each pattern must match, so that another version of Pi fails the build rather than the user. */
const PATCHES = {
  // Pi finds its docs and themes beside this file.
  "pi-coding-agent/dist/config.js": [
    ["fileURLToPath(import.meta.url)", `fileURLToPath(import.meta.resolve("${AGENT}"))`],
  ],
  "pi-coding-agent/dist/core/extensions/loader.js": [
    [/^import \* as _bundled.*\n/gm, ""],
    [/^import \{ createJiti \}.*\n/m, ""],
    [/^const VIRTUAL_MODULES = [^;]*;/m, ""],
    [/^const require = .*\n/m, ""],
    [
      "const jiti = createJiti(import.meta.url",
      `const jiti = ${requireOf(AGENT)}("jiti").createJiti(import.meta.resolve("${AGENT}")`,
    ],
    [
      /\.\.\.\(isBunBinary \? .*\),/,
      'virtualModules: (await import("piroom:extension-imports")).default, tryNative: false,',
    ],
  ],
  "pi-coding-agent/dist/modes/interactive/theme/theme.js": [
    [
      /^import \{ highlight, supportsLanguage \}.*/m,
      ["highlight", "supportsLanguage"]
        .map((name) => `const ${name} = (...args) => ${requireOf(AGENT)}("cli-highlight").${name}(...args);`)
        .join("\n"),
    ],
  ],
  // Only for downloading rg and fd.
  "pi-coding-agent/dist/utils/tools-manager.js": [
    [/^import extractZip.*/m, `const extractZip = (...args) => ${requireOf(AGENT)}("extract-zip")(...args);`],
  ],
  // These two load native code that lies beside them.
  "pi-coding-agent/dist/utils/photon.js": [
    ['await import("@silvia-odwyer/photon-node")', `${requireOf(AGENT)}("@silvia-odwyer/photon-node")`],
  ],
  "pi-coding-agent/dist/utils/clipboard-native.js": [["createRequire(import.meta.url)", requireOf(AGENT)]],
  // These providers' SDKs are many megabytes.
  "pi-ai/dist/providers/register-builtins.js": [
    [
      /import(?:NodeOnlyProvider)?\("\.\/(google|google-vertex|mistral|amazon-bedrock)\.js"\)/g,
      `import(new URL("providers/$1.js", import.meta.resolve("${AI}")).href)`,
    ],
  ],
  // Parses a call's arguments again on every token, which is quadratic. They are parsed once more at the call's end.
  "pi-ai/dist/providers/openai-completions.js": [
    [/(\+ toolCall\.function\.arguments;)\s+block\.arguments = parseStreamingJson\(block\.partialArgs\);/, "$1"],
  ],
};

/** For a build with `format: "esm"` and `splitting`, in which no `@mariozechner/*` package is external. */
export const esbuildPi = {
  name: "lean-pi",
  setup(build) {
    // Pi's index would pull all that it names into the chunk that is always loaded. Extensions get it whole; piroom
    // gets a copy without the terminal interface.
    build.onResolve({ filter: new RegExp(`^${BUNDLED}$`) }, ({ importer }) =>
      importer.endsWith("built-in-pi.ts")
        ? { path: fileURLToPath(import.meta.resolve(BUNDLED)), suffix: "?sdk" }
        : undefined,
    );
    build.onLoad({ filter: /pi-coding-agent\/dist\/index\.js$/ }, async ({ path, suffix }) => {
      const unused =
        /^export .*"\.\/(main|modes\/index|modes\/interactive\/components\/index|utils\/clipboard)\.js";$/gm;
      return suffix ? { contents: (await readFile(path, "utf8")).replace(unused, "") } : undefined;
    });

    build.onResolve({ filter: /^piroom:extension-imports$/ }, ({ resolveDir }) => ({
      path: "extension-imports",
      namespace: "piroom",
      pluginData: resolveDir,
    }));
    build.onLoad({ filter: /./, namespace: "piroom" }, ({ pluginData }) => {
      const entries = Object.entries(EXTENSION_IMPORTS);
      const imports = entries.map(([name], at) => `import * as m${at} from "${name}";`);
      const names = entries.flatMap(([, aliases], at) => aliases.map((alias) => `"${alias}": m${at}`));
      return { contents: `${imports.join("\n")}\nexport default { ${names.join(", ")} };`, resolveDir: pluginData };
    });

    for (const [file, patches] of Object.entries(PATCHES)) {
      build.onLoad({ filter: new RegExp(`@mariozechner/${file}$`) }, async ({ path }) => {
        let contents = await readFile(path, "utf8");
        for (const [pattern, replacement] of patches) {
          const patched = contents.replace(pattern, replacement);
          if (patched === contents) throw new Error(`${file} no longer has ${pattern}: mend scripts/build-pi.mjs.`);
          contents = patched;
        }
        return { contents };
      });
    }
  },
};

/** Runs the tests on the same bundle, which also saves each test file the half second that Pi takes unbundled. */
export const vitePi = {
  name: "lean-pi",
  enforce: "pre",
  resolveId(source) {
    if (!source.endsWith("/built-in-pi.ts")) return undefined;
    forTests ??= bundleForTests();
    return forTests;
  },
};

let forTests;

async function bundleForTests() {
  const inRoot = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
  const entry = inRoot("src/agent/built-in-pi.ts");
  const sources = await Promise.all(
    [entry, inRoot("scripts/build-pi.mjs"), inRoot("package-lock.json")].map((file) => readFile(file)),
  );
  const dir = inRoot(
    `node_modules/.cache/piroom-pi-${createHash("sha1").update(Buffer.concat(sources)).digest("hex")}`,
  );
  if (!existsSync(dir)) {
    const outdir = `${dir}.${process.pid}`;
    await build({
      entryPoints: [entry],
      outdir,
      bundle: true,
      splitting: true,
      format: "esm",
      platform: "node",
      plugins: [esbuildPi],
      banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
    });
    await writeFile(`${outdir}/package.json`, '{ "type": "module" }');
    // Another run of the tests may have got there first.
    await rename(outdir, dir).catch(() => rm(outdir, { recursive: true }));
  }
  return `${dir}/built-in-pi.js`;
}
