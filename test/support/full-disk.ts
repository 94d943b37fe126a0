// Works in a repository on the small disk named by its argument, freeing one block after each failure.
import { execFileSync } from "node:child_process";
import { mkdirSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Repository } from "../../src/workspace/repository.ts";

const disk = process.argv[2];
const root = join(disk, "shop");
const filler = join(disk, "filler");
mkdirSync(root);
execFileSync("sh", ["-c", "git init -q --template= && echo a >a && git add a && git commit -qm Start"], { cwd: root });
const repo = await Repository.open(root, { ...process.env, XDG_DATA_HOME: disk });
const { commit: base } = await repo.currentBase();
const open = (name) => repo.worktree({ feature: "cart", name, branch: `piroom/cart/${name}`, at: base });
const worktree = await open("01");
writeFileSync(join(worktree.path, "b"), "work");

const failures = [];
async function squeeze(step) {
  try {
    writeFileSync(filler, Buffer.alloc(2 ** 21));
  } catch {
    // It is meant not to fit.
  }
  for (;;) {
    try {
      return await step();
    } catch (error) {
      failures.push(String(error));
      truncateSync(filler, statSync(filler).size - 4096);
    }
  }
}

const content = await squeeze(() => worktree.snapshot());
await squeeze(() => open("02"));
await squeeze(() => worktree.reset({ base, content }));
const { commit } = await squeeze(() => worktree.commit({ base, message: "Work" }));
await squeeze(() => repo.removeWorktree(worktree.path));
console.log(JSON.stringify({ failures, committed: await repo.readFile(commit, "b") }));
