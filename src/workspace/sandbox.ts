// Confines commands with bubblewrap on Linux and sandbox-exec on macOS, where they work.
import { readdirSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "../../state/settings.ts";
import type { RoomView } from "../../state/view.ts";
import { launch } from "./launcher.ts";
import type { Rule } from "./sandbox-rules.ts";

export type SandboxKind = RoomView["sandbox"];

let working: Promise<string | undefined> | undefined;

/** The sandbox's program, if it works here: containers and some distributions forbid what bubblewrap needs. */
function program(): Promise<string | undefined> {
  working ??= (async () => {
    const name = process.platform === "darwin" ? "/usr/bin/sandbox-exec" : "bwrap";
    const argv = ["sh", "-c", 'command -v "$0" && exec "$0" "$@"', name, ...sandboxArguments([]), "true"];
    const { exit, stdout } = await launch(argv, { cwd: "/", env: { PATH: process.env.PATH } });
    return exit === 0 ? stdout.trim() : undefined;
  })();
  return working;
}

export async function sandboxKind(settings: Settings): Promise<SandboxKind> {
  if (!settings.sandbox.enabled || !(await program())) return "none";
  return process.platform === "darwin" ? "sandbox-exec" : "bubblewrap";
}

/** What goes before a command to confine it. Only where `sandboxKind` has found a sandbox. */
export async function sandboxPrefix(rules: Rule[]): Promise<string[]> {
  const path = await program();
  if (!path) throw new Error("There is no sandbox on this machine.");
  return [path, ...sandboxArguments(rules)];
}

function sandboxArguments(rules: Rule[]): string[] {
  return process.platform === "darwin" ? ["-p", seatbeltProfile(rules)] : bubblewrapArguments(rules);
}

function bubblewrapArguments(rules: Rule[]): string[] {
  const mounts = rules.flatMap(({ path, access }) => {
    if (access === "write") return [path.startsWith("/dev/") ? "--dev-bind" : "--bind", path, path];
    if (access === "read") return ["--ro-bind", path, path];
    if (access === "scratch") return scratchMounts(path);
    return statSync(path).isDirectory() ? ["--tmpfs", path] : ["--dev-bind", "/dev/null", path];
  });
  // With PIDs of its own, a command can neither signal the room nor read its environment, and nothing outlives PID 1.
  const system = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-pid", "--as-pid-1"];
  return [...system, "--cap-drop", "ALL", ...mounts, "--"];
}

/** Each entry costs a mount, and the time for mounts grows with their square. A fuller folder is simply read-only. */
const MAX_SCRATCH_ENTRIES = 200;

function scratchMounts(folder: string): string[] {
  const entries = readdirSync(folder, { withFileTypes: true });
  if (folder === "/" || entries.length > MAX_SCRATCH_ENTRIES) return ["--ro-bind", folder, folder];
  const mounts = entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind-try", path, path];
  });
  return ["--tmpfs", folder, ...mounts];
}

/** The last rule that matches decides. */
export function seatbeltProfile(rules: Rule[]): string {
  const lines = rules.map(({ path, access }) => {
    const under = `(subpath "${path.replace(/["\\]/g, "\\$&")}")`;
    if (access === "write") return `(allow file-read-data file-write* ${under})`;
    if (access !== "none") return `(allow file-read-data ${under})\n(deny file-write* ${under})`;
    return `(deny file-read-data file-write* ${under})\n(deny network-outbound (remote unix-socket ${under}))`;
  });
  const system = ["(version 1)", "(allow default)", "(deny file-write*)", '(allow file-write* (subpath "/dev"))'];
  return [...system, "(deny signal)", "(allow signal (target same-sandbox))", ...lines].join("\n");
}
