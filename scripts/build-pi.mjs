// Bundles the built-in Pi so that a room loads only what sessions need: no interactive mode, highlighter or unused SDK.
// What is left out still loads, from the bundle or from the installed package, when something asks for it.
import { readFile } from "node:fs/promises";

const AGENT = "@mariozechner/pi-coding-agent";
const AI = "@mariozechner/pi-ai";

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
    // An index file would pull all that it names into the chunk that is always loaded, because extensions' imports
    // keep it alive. So other modules get a copy of their own, through which they take only what they use.
    build.onResolve({ filter: /^(@mariozechner\/pi-(coding-agent|tui|ai))$/ }, async (args) => {
      if (args.pluginData === "inner" || args.namespace === "piroom") return undefined;
      const { path } = await build.resolve(args.path, {
        kind: args.kind,
        resolveDir: args.resolveDir,
        pluginData: "inner",
      });
      return { path, suffix: "?lean", sideEffects: false };
    });
    build.onResolve({ filter: /^\.\.?\// }, async (args) => {
      if (args.pluginData === "inner" || !/@mariozechner\/pi-(coding-agent|tui)\/dist\//.test(args.importer))
        return undefined;
      const { path } = await build.resolve(args.path, {
        kind: args.kind,
        resolveDir: args.resolveDir,
        pluginData: "inner",
      });
      return { path, sideEffects: false };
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
