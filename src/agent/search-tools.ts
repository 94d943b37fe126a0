// Pi's grep and find, on git. Pi would download a missing rg or fd, fail offline, and fail on Debian's fd as too old.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import picomatch from "picomatch";
import type { Sdk } from "./pi.ts";
import { onPath } from "./pi-install.ts";

const OUTPUT_BYTES = 32 * 1024 * 1024;
const LINE_CHARS = 500;

export function findTool(sdk: Sdk, cwd: string) {
  async function glob(pattern: string, dir: string, { limit }: { limit: number }) {
    const files = (await git(dir, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"])).split("\0");
    const matches = picomatch(anywhere(pattern), { dot: true });
    const found = files.filter((file) => file && matches(file)).map((file) => join(dir, file));
    return found.filter((path) => existsSync(path)).slice(0, limit);
  }
  return sdk.createFindToolDefinition(cwd, { operations: { exists: existsSync, glob } });
}

export function grepTool(sdk: Sdk, cwd: string, agentDir: string) {
  const tool = sdk.createGrepToolDefinition(cwd);
  if (existsSync(join(agentDir, "bin/rg")) || onPath("rg", process.env).length > 0) return tool;
  const execute: typeof tool.execute = async (_id, input, signal) => {
    const { pattern, path = ".", glob, ignoreCase, literal, context, limit = 100 } = input;
    const scope = glob ? `:(glob)${join(path, anywhere(glob))}` : `:(literal)${path}`;
    const options = [ignoreCase ? "-i" : [], context ? `-C${context}` : []].flat();
    const search = (dialect: string) =>
      git(cwd, ["grep", "--untracked", "--no-color", "-nI", dialect, ...options, "-e", pattern, "--", scope], signal);
    // Models write Perl's dialect, which some builds of git lack.
    const found = await search(literal ? "-F" : "-P").catch((error: Error) => {
      if (!error.message.includes("USE_LIBPCRE")) throw error;
      return search("-E");
    });
    const lines = found.trimEnd().split("\n");
    const shown = lines.slice(0, Math.max(1, limit) * (context ? 2 * context + 2 : 1));
    const { content, outputLines } = sdk.truncateHead(shown.map((line) => line.slice(0, LINE_CHARS)).join("\n"));
    const more = outputLines < lines.length ? `\n\n[${lines.length - outputLines} more lines: narrow the search]` : "";
    return { content: [{ type: "text", text: found ? content + more : "No matches found" }], details: undefined };
  };
  return { ...tool, execute };
}

const anywhere = (glob: string) => (glob.startsWith("**/") ? glob : `**/${glob.replace(/^\.\//, "")}`);

function git(cwd: string, args: string[], signal?: AbortSignal): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { cwd, signal, maxBuffer: OUTPUT_BYTES };
    execFile("git", ["-c", "core.quotePath=false", ...args], options, (error, stdout, stderr) => {
      // 1 is "nothing found"; more output than the buffer holds is cut anyway.
      if (!error || error.code === 1 || error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") resolve(stdout);
      else reject(new Error(stderr.trim() || error.message));
    });
  });
}
