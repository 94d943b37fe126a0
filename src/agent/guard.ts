// Judges a tool call before it runs: allow it, refuse it with a reason, or hold it for a person.
import { fileURLToPath } from "node:url";
import { expandPath } from "../workspace/places.ts";
import { type Places, realPath } from "./guard-places.ts";
import { judgeShell, type Ruling } from "./guard-shell.ts";

const READING_TOOLS = new Set(["read", "grep", "find", "ls", "ask_user", "submit_review"]);
/** Pi's `write` and `edit`, and the like from an extension. */
const WRITING_TOOL = /write|edit|patch/i;
/** Pi reads each of these in a path as a plain space. */
const ODD_SPACES = /[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g;
const LONGEST_PATH = 4096;

/** A path in any spelling that either line of Pi accepts, made absolute. */
function absolutePath(written: string, { worktree, env }: Places): string | undefined {
  const path = written.replace(/^@/, "").replace(ODD_SPACES, " ");
  try {
    const absolute = path.startsWith("file://") ? fileURLToPath(path) : expandPath(path, env, worktree);
    return absolute.includes("\0") || absolute.length > LONGEST_PATH ? undefined : absolute;
  } catch {
    return undefined;
  }
}

function judgeWrite(input: { path: string }, places: Places): Ruling {
  const absolute = absolutePath(input.path, places);
  if (!absolute) return { verdict: "refuse", reason: "That is no valid path. Give one relative to your worktree." };
  const real = realPath(absolute);
  const ground = places.groundOf(real);
  const path = places.inWorktree(real);
  const inGit = path.split("/").some((name) => name.toLowerCase() === ".git");
  if (ground.kind === "worktree" && !inGit && path.search(ODD_SPACES) < 0) {
    // The tool gets the very path that was judged, in a form that it cannot read another way.
    input.path = /^([@~]|file:|$)/.test(path) ? `./${path}` : path;
    return { verdict: "allow", writes: [path], readOnly: false };
  }
  const where =
    ground.kind === "protected" ? `in ${ground.name}` : inGit ? "in git's own files" : "outside your worktree";
  const mend = ground.kind === "temp" ? "For a scratch file, use bash." : "Give a path relative to it.";
  return {
    verdict: "refuse",
    reason: `${real} is ${where}. File tools write only the project's files in ${places.worktree}. ${mend}`,
  };
}

function hasText<Key extends string>(input: unknown, key: Key): input is Record<Key, string> {
  return typeof input === "object" && input !== null && typeof Reflect.get(input, key) === "string";
}

/** An allowed write has its `input.path` rewritten, to the real path relative to the worktree. */
export async function judgeCall(call: { tool: string; input: unknown }, places: Places): Promise<Ruling> {
  const { tool, input } = call;
  if (tool === "bash" && hasText(input, "command")) return judgeShell(input.command, places);
  if (WRITING_TOOL.test(tool) && hasText(input, "path")) return judgeWrite(input, places);
  return { verdict: "allow", writes: [], readOnly: READING_TOOLS.has(tool) };
}
