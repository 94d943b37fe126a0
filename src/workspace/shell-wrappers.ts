// Programs whose job is to run another program, and how to find that one among their arguments.
import { basename } from "node:path";
import { UNKNOWN } from "./shell-words.ts";

interface Wrapper {
  /** Options that take the next argument as their value. */
  valued?: string;
  /** One of these must come first, as `run` does in `uv run`. */
  verbs?: string[];
  /** Arguments of its own before the command. */
  operands?: number;
  /** Options that name the folder to run in. */
  chdir?: string;
}

const WRAPPERS = new Map<string, Wrapper>(
  Object.entries({
    env: { valued: "-u --unset", chdir: "-C --chdir" },
    sudo: { valued: "-u -g -h -p -C -r -t -U --user --group", chdir: "-D --chdir" },
    doas: { valued: "-u -C" },
    xargs: { valued: "-I -n -P -L -d -E -s -a --max-args --max-procs --delimiter --arg-file" },
    timeout: { valued: "-s -k --signal --kill-after", operands: 1 },
    flock: { valued: "-w -E --timeout", operands: 1 },
    nice: { valued: "-n" },
    ionice: { valued: "-c -n" },
    stdbuf: { valued: "-i -o -e" },
    watch: { valued: "-n --interval" },
    time: { valued: "-f -o" },
    exec: { valued: "-a" },
    command: {},
    builtin: {},
    nohup: {},
    setsid: {},
    busybox: {},
    corepack: {},
    "xvfb-run": { valued: "-s -n" },
    "cross-env": {},
    c8: { valued: "-r -x -n --reporter --exclude --include --lines" },
    nyc: { valued: "-r -x -n --reporter --exclude --include --lines" },
    npx: { valued: "-p --package" },
    pnpx: {},
    bunx: {},
    uvx: { valued: "--from --with" },
    npm: { verbs: ["exec", "x"], valued: "-p --package -w --workspace" },
    pnpm: { verbs: ["exec", "dlx"] },
    yarn: { verbs: ["exec", "dlx"] },
    bun: { verbs: ["x"] },
    bundle: { verbs: ["exec"] },
    uv: { verbs: ["run"], valued: "--with --python -p --group --extra --package --project", chdir: "--directory" },
    poetry: { verbs: ["run"] },
    pipenv: { verbs: ["run"] },
    pdm: { verbs: ["run"] },
    python: { verbs: ["-m"] },
  } satisfies Record<string, Wrapper>),
);

/** A program's name without its folder or version: `/usr/bin/python3.12` is `python`, `vitest@4` is `vitest`. */
export function programName(path: string): string {
  return basename(path)
    .replace(/(?<=.)@[\w.^~-]+$/, "")
    .replace(/^(python|pip)[\d.]+$/, "$1");
}

export interface Unwrapped {
  argv: string[];
  /** The wrappers that were seen through, outermost first. */
  wrappers: string[];
  /** Folders that they change to, in order. */
  folders: string[];
  /** Variables that they set. */
  variables: Record<string, string>;
}

/** The command that `argv` really runs. */
export function unwrap(words: string[]): Unwrapped {
  const found: Unwrapped = { argv: words, wrappers: [], folders: [], variables: {} };
  for (;;) {
    const { argv } = found;
    const name = programName(argv[0] ?? "");
    const wrapper = WRAPPERS.get(name);
    if (!wrapper || (wrapper.verbs && !wrapper.verbs.includes(argv[1] ?? ""))) return found;
    if (name === "command" && /^-[vV]$/.test(argv[1] ?? "")) return found;
    let at = wrapper.verbs ? 2 : 1;
    for (; /^(-|\w+=)/.test(argv[at] ?? ""); at++) {
      const [key = "", ...rest] = (argv[at] ?? "").split("=");
      const value = () => (rest.length > 0 ? rest.join("=") : (argv[++at] ?? ""));
      if (!key.startsWith("-")) found.variables[key] = value();
      else if (wrapper.chdir?.split(" ").includes(key)) found.folders.push(value());
      else if (wrapper.valued?.split(" ").includes(key)) value();
    }
    const inner = argv.slice(at + (wrapper.operands ?? 0));
    if (inner.length === 0) return found;
    found.wrappers.push(name);
    found.argv = name === "xargs" ? [...inner.map((word) => word.replaceAll("{}", UNKNOWN)), UNKNOWN] : inner;
  }
}
