// Finds the Pi to drive: the user's own where it can run, else the built-in one. Starts no process.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";
import satisfies from "semver/functions/satisfies.js";
import { Refusal } from "../../state/refusal.ts";
import { type Env, expandPath, packageRoot } from "../workspace/places.ts";

const INSTALLED = "@earendil-works/pi-coding-agent";
/** package.json's name for `@mariozechner/pi-coding-agent`. */
const BUILT_IN = "built-in-pi";
/** The releases whose SDK has the shape that this folder relies on. */
const DRIVABLE = "^1.0.0";

export interface PiInstall {
  line: "built-in" | "installed";
  version: string;
  why: string;
  /** The argv that runs this Pi. */
  cli: string[];
  /** Its package's folder. */
  dir: string;
}

interface Manifest {
  name?: string;
  version?: string;
  bin?: { pi?: string };
  engines?: { node?: string };
}

export function findPi(env: Env): PiInstall {
  const choice = env.PIROOM_PI?.trim();
  if (choice === "built-in") return builtIn("PIROOM_PI asks for it");
  if (choice) {
    const dir = expandPath(choice, env);
    const obstacle = isPi(dir) ? obstacleTo(dir) : `it is not the folder of the ${INSTALLED} package`;
    if (obstacle)
      throw new Refusal(`PIROOM_PI names ${dir}, but ${obstacle}. Mend it, unset it, or set it to built-in.`);
    return describe(dir, "installed", `PIROOM_PI names ${dir}`);
  }
  const dir = candidates(env).find(isPi);
  if (!dir) return builtIn(`${INSTALLED} is not installed`);
  const obstacle = obstacleTo(dir);
  return obstacle ? builtIn(`yours is in ${dir}, but ${obstacle}`) : describe(dir, "installed", `found in ${dir}`);
}

/** The folder of the package that holds `file`, and its name. */
export function packageOf(file: string): { dir: string; name?: string } | undefined {
  for (let dir = file; dir !== dirname(dir); dir = dirname(dir)) {
    const { name } = manifest(dir);
    if (name) return { dir, name };
  }
  return undefined;
}

/** Where the package in `dir` gets `name` from. Pi's packages export nothing that `require.resolve` would accept. */
export function dependencyDir(dir: string, name: string): string {
  const roots = createRequire(join(realpathSync(dir), "package.json")).resolve.paths(name) ?? [];
  const found = roots.map((root) => join(root, name)).find((path) => existsSync(path));
  if (!found) throw new Refusal(`The package in ${dir} lacks its dependency ${name}. Install it again.`);
  return found;
}

export function onPath(program: string, env: Env): string[] {
  const dirs = (env.PATH ?? "").split(delimiter).filter(Boolean);
  return dirs.map((dir) => join(dir, program)).filter((path) => existsSync(path));
}

/** What each `pi` on PATH belongs to, then npm's global roots, which serve where `pi` is a version manager's shim. */
function candidates(env: Env): string[] {
  const linked = onPath("pi", env).flatMap((path) => packageOf(realpathSync(path))?.dir ?? []);
  const prefixes = [env.npm_config_prefix ?? env.NPM_CONFIG_PREFIX ?? [], dirname(dirname(process.execPath))].flat();
  return [...linked, ...prefixes.map((prefix) => join(prefix, "lib/node_modules", INSTALLED))];
}

const isPi = (dir: string) => manifest(dir).name === INSTALLED;

function obstacleTo(dir: string): string | undefined {
  const { version = "", engines } = manifest(dir);
  if (!satisfies(version, DRIVABLE, { includePrerelease: true })) {
    return `it is version ${version}, and piroom drives ${DRIVABLE}`;
  }
  if (engines?.node && !satisfies(process.versions.node, engines.node)) {
    return `it needs Node ${engines.node}, and piroom runs on ${process.versions.node}`;
  }
  return undefined;
}

const builtIn = (why: string) => describe(dependencyDir(packageRoot(), BUILT_IN), "built-in", why);

function describe(dir: string, line: PiInstall["line"], why: string): PiInstall {
  const { version = "", bin } = manifest(dir);
  return { line, version, why, dir, cli: [process.execPath, join(dir, bin?.pi ?? "dist/cli.js")] };
}

function manifest(dir: string): Manifest {
  try {
    return JSON.parse(readFileSync(join(dir, "package.json"), "utf8"));
  } catch {
    return {};
  }
}
