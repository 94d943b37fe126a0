// Finds the processes that run for a scratch repository, without relying on piroom's own marks.
import { readdirSync, readFileSync } from "node:fs";
import { rowsFromPs } from "../../src/workspace/process-table.ts";

function read(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1").replaceAll("\0", " ");
  } catch {
    return "";
  }
}

/** The command lines of all that has the repository's own home folder in its environment. */
export async function processesOf({ home }) {
  const lines =
    process.platform === "linux"
      ? readdirSync("/proc").map((pid) => `${read(pid, "cmdline")}\n${read(pid, "environ")}`)
      : (await rowsFromPs()).map((row) => row.environment());
  return lines.filter((line) => line.includes(`HOME=${home}`)).map((line) => line.split("\n")[0]);
}
