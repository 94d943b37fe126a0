// A stand-in for a room, run as a process of its own so that a test can kill it.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Processes } from "../../src/workspace/processes.ts";
import { Repository } from "../../src/workspace/repository.ts";
import { settingsSchema } from "../../state/settings.ts";

const [root, ledger, command] = process.argv.slice(2);
const repo = await Repository.open(root, process.env);
const processes = new Processes(ledger);
await processes.endLeftovers();
const settings = settingsSchema.parse({ sandbox: { enabled: false } });
const shell = processes.shell({ cwd: root, env: process.env, settings, repo, owner: "doomed" });
console.log("started");

if (command) await shell.run(command, { timeoutMs: 600_000 });
else {
  // The life of two tickets. However often it is cut short, each must end as one commit with the same files.
  const { commit: base } = await repo.currentBase();
  for (const name of ["01", "02"]) {
    const branch = `piroom/cart/${name}`;
    const worktree = await repo.worktree({ feature: "cart", name, branch, at: base });
    await worktree.reset({ base });
    writeFileSync(join(worktree.path, "work"), name);
    await repo.keep(`cart/${name}`, await repo.commitTree(await worktree.snapshot(), [base], "Checkpoint"));
    await worktree.commit({ base, message: name, shell });
    await repo.removeWorktree(worktree.path);
  }
  await processes.endAll();
}
