// What a sandboxed command may write, and what it may not see. All else is read-only.
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import type { Settings } from "../../state/settings.ts";
import type { Git } from "./git.ts";
import { dataDir, type Env, expandPath, homeDir, packageRoot, piAgentDir, socketsDir, xdgDir } from "./places.ts";
import { usersCheckouts } from "./refs.ts";
import type { Sight } from "./sight.ts";
import { isExecutable } from "./small-files.ts";

export interface Rule {
  path: string;
  /** `scratch`: what the folder holds is read-only, and what is made directly in it goes when the shell ends. */
  access: "write" | "read" | "scratch" | "none";
}

export interface Confinement {
  cwd: string;
  env: Env;
  settings: Settings;
  repo: { git: Git; root: string; commonDir: string; worktreesFolder: string; sight?: Sight };
}

const DATA = ".local/share/";

/** Caches in the home folder, each with the programs that need it to exist: a command cannot make it there itself. */
const CACHES: Record<string, string[]> = {
  ".npm": ["npm"],
  ".yarn/berry": ["yarn"],
  ".bun/install/cache": ["bun"],
  ".local/share/pnpm/store": ["pnpm"],
  ".m2": ["java"],
  ".gradle": ["java"],
  ".cargo": ["cargo"],
  "go/pkg": ["go"],
  ".local/share/uv/python": ["uv"],
  ".local/share/virtualenvs": ["pipenv"],
  ".nuget": ["dotnet"],
  ...Object.fromEntries(
    [
      ".rustup .pnpm-store .local/state/pnpm .node-gyp .deno .ivy2 .sbt .konan .kotlin .android .dotnet .gem .bundle",
      ".hex .mix .pub-cache .cabal .stack .ccache .conan2 .composer/cache .local/share/hatch .config/go/telemetry",
      "Library/Caches Library/pnpm/store Library/Developer/Xcode/DerivedData",
    ]
      .flatMap((line) => line.split(" "))
      .map((path) => [path, []]),
  ),
};

const CACHE_VARIABLES = [
  "TMPDIR npm_config_cache NPM_CONFIG_CACHE YARN_CACHE_FOLDER BUN_INSTALL_CACHE_DIR COREPACK_HOME GRADLE_USER_HOME",
  "MAVEN_USER_HOME CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME GOCACHE GOMODCACHE PIP_CACHE_DIR UV_CACHE_DIR POETRY_CACHE_DIR",
  "PRE_COMMIT_HOME CCACHE_DIR",
].flatMap((line) => line.split(" "));

/** Inside those caches, but run or obeyed by the user's own commands. */
const TRUSTED = [".cargo/bin", ".cargo/env", ".cargo/config.toml", ".m2/settings.xml", ".gradle/init.d"];

function caches(env: Env, cwd: string): string[] {
  const home = homeDir(env);
  const isInstalled = (program: string) => env.PATH?.split(delimiter).some((dir) => isExecutable(join(dir, program)));
  const named = [
    xdgDir(env, "XDG_CACHE_HOME", ".cache"),
    ...CACHE_VARIABLES.map((name) => env[name] ?? ""),
    join(env.GOPATH?.split(delimiter)[0] || ".", "pkg"),
    join(env.PNPM_HOME || ".", "store"),
  ].filter((path) => isAbsolute(path) && !path.startsWith(`${cwd}/`));
  const placeOf = (path: string) =>
    path.startsWith(DATA) ? join(xdgDir(env, "XDG_DATA_HOME", DATA), path.slice(DATA.length)) : join(home, path);
  const needed = Object.entries(CACHES).flatMap(([path, users]) => (users.some(isInstalled) ? [placeOf(path)] : []));
  makeFolders([...named, ...needed]);
  return [...named, ...Object.keys(CACHES).map(placeOf)];
}

function makeFolders(paths: string[]): void {
  for (const path of paths.filter((path) => !existsSync(path))) {
    try {
      mkdirSync(path, { recursive: true });
    } catch {
      // Then the user's own builds cannot write there either.
    }
  }
}

/** In order: a later rule overrides an earlier one, so the rule for the nearest folder decides. */
export function sandboxRules({ cwd, env, settings, repo }: Confinement, ownDir: string): Rule[] {
  const home = homeDir(env);
  const agent = piAgentDir(env);
  const granted = settings.sandbox.writable.map((path) => expandPath(path, env, repo.root));
  makeFolders(granted);
  const runtime = env.XDG_RUNTIME_DIR;
  const paths: [Rule["access"], (string | undefined | false)[]][] = [
    ["write", [cwd, ownDir, "/tmp", "/var/tmp", process.platform === "darwin" && "/var/folders", ...caches(env, cwd)]],
    // Some build tools, nyc for one, keep their temporary files in the home folder.
    ["scratch", [home]],
    ["write", granted],
    ["read", [repo.root, repo.commonDir, ...usersCheckouts(repo.git).map(({ path }) => path), join(cwd, ".git")]],
    ["read", [dataDir(env), repo.worktreesFolder, agent, packageRoot(), ...TRUSTED.map((path) => join(home, path))]],
    ["read", [join(home, ".gitconfig"), join(xdgDir(env, "XDG_CONFIG_HOME", ".config"), "git"), env.GIT_CONFIG_GLOBAL]],
    ["none", repo.sight?.hidden ?? []],
    ["read", repo.sight?.shown ?? []],
    ["none", [socketsDir(), join(agent, "auth.json"), join(agent, "models.json")]],
    // Each of these would act for a command outside the sandbox; tmux could press the keys that accept its work.
    ["none", [!settings.pass_env.includes("SSH_AUTH_SOCK") && env.SSH_AUTH_SOCK]],
    ["none", [join(env.TMUX_TMPDIR || "/tmp", `tmux-${process.getuid?.()}`), env.TMUX?.split(",")[0]]],
    ["none", runtime ? [join(runtime, "bus"), join(runtime, "systemd")] : []],
  ];
  const byPath = new Map<string, Rule["access"]>();
  for (const [access, list] of paths) {
    for (const path of list) if (path && existsSync(path)) byPath.set(realpathSync.native(path), access);
  }
  byPath.delete("/dev/null");
  return [...byPath].map(([path, access]) => ({ path, access })).sort((a, b) => a.path.length - b.path.length);
}
