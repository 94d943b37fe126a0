// What git costs a ticket: checkpoints, the way from acceptance to a dependant's worktree, and very many worktrees.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";
import { Repository } from "../src/workspace/repository.ts";
import { median, type Row } from "./row.ts";

const ROUNDS = 15;

async function timeEach(times: number, job: (round: number) => Promise<unknown>): Promise<number[]> {
  const all: number[] = [];
  for (let round = 0; round < times; round++) {
    const began = performance.now();
    await job(round);
    all.push(performance.now() - began);
  }
  return all;
}

function row(measure: string, ours: number[], theirs: number[], baseline: string, limitMs?: number): Row {
  const [a, b] = [median(ours), median(theirs)];
  const figures = { piroom: `${a.toFixed(1)} ms`, baseline: `${b.toFixed(1)} ms (${baseline})` };
  const target = limitMs && { target: `≤ ${limitMs} ms`, met: a <= limitMs };
  return { measure, ...figures, ratio: `${(b / a).toFixed(1)}x`, ...target };
}

async function project(dir: string, files: number) {
  const root = join(dir, String(files));
  for (let n = 0; n < files; n++) {
    mkdirSync(join(root, `d${n >> 5}`), { recursive: true });
    writeFileSync(join(root, `d${n >> 5}`, `f${n}.ts`), `export const n = ${n};\n`);
  }
  writeFileSync(join(dir, ".gitconfig"), "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n");
  const env = { PATH: process.env.PATH, HOME: dir };
  const git = async (cwd: string, args: string[], more = {}) =>
    (await promisify(execFile)("git", args, { cwd, env: { ...env, ...more } })).stdout.trim();
  for (const args of ["init -q", "add -A", "commit -qm Start", "repack -adq"]) await git(root, args.split(" "));
  const repo = await Repository.open(root, env);
  return { dir, root, git, repo, base: (await repo.currentBase()).commit };
}

type Project = Awaited<ReturnType<typeof project>>;

/** The baseline is the usual recipe: the same four git commands on a temporary index, each started from Node. */
async function checkpoints({ dir, git, repo, base }: Project, label: string, limitMs?: number): Promise<Row> {
  const worktree = await repo.worktree({ feature: "bench", name: "checkpoints", at: base });
  // Git reads again whatever was written in the same second as its index; no model replies that soon.
  await pause(1200);
  const edit = (text: string) => writeFileSync(join(worktree.path, "edited.ts"), text);
  const ours = await timeEach(ROUNDS, async (round) => {
    edit(`ours ${round}`);
    await repo.keep(`bench/${round}`, await repo.commitTree(await worktree.snapshot(), [base], "Checkpoint"));
  });
  const theirs = await timeEach(5, async (round) => {
    edit(`theirs ${round}`);
    const run = (...args: string[]) => git(worktree.path, args, { GIT_INDEX_FILE: join(dir, "index") });
    rmSync(join(dir, "index"), { force: true });
    await run("add", "-A");
    await run("update-ref", `refs/usual/${round}`, await run("commit-tree", "-m", "x", await run("write-tree")));
  });
  return row(`a checkpoint, ${label}`, ours, theirs, "git on a temporary index", limitMs);
}

async function handOver({ dir, root, git, repo, base }: Project): Promise<Row> {
  const writer = await repo.worktree({ feature: "bench", name: "writer", at: base });
  const tickets: string[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    await writer.reset({ base, discard: true });
    writeFileSync(join(writer.path, `ticket-${round}.ts`), "done");
    tickets.push(await repo.commitTree(await writer.snapshot(), [base], "Ticket"));
  }
  let tip = base;
  await repo.moveBranch("piroom/bench/integration", tip, undefined);
  const ours = await timeEach(ROUNDS, async (round) => {
    const { tree } = await repo.merge(tip, tickets[round] ?? "");
    const next = await repo.commitTree(tree, [tip], "Ticket");
    await repo.moveBranch("piroom/bench/integration", next, tip);
    tip = next;
    await repo.worktree({ feature: "bench", name: `next-${round}`, branch: `piroom/bench/${round}`, at: tip });
  });
  const integration = join(dir, "integration");
  await git(root, ["worktree", "add", "-b", "usual", integration, base]);
  const theirs = await timeEach(ROUNDS, async (round) => {
    await git(integration, ["merge", "--squash", tickets[round] ?? ""]);
    await git(integration, ["commit", "-m", "Ticket"]);
    await git(root, ["worktree", "add", "-b", `usual-${round}`, join(dir, `next-${round}`), "usual"]);
  });
  return row("merge, move the branch, make the next worktree", ours, theirs, "git merge, commit, worktree add", 150);
}

/** By turns, so that both figures are taken under the same load. */
async function manyWorktrees(crowded: Project, empty: Project): Promise<Row> {
  const add = ({ repo, base }: Project, n: number) =>
    repo.worktree({ feature: "many", name: String(n), branch: `piroom/many/${n}`, at: base });
  await timeEach(1000, (n) => add(crowded, n));
  const both = await timeEach(100, (n) => add(n % 2 ? crowded : empty, 1000 + n));
  const every = (rest: number) => both.filter((_, n) => n % 2 === rest);
  return row("a new worktree beside 1,000 others", every(1), every(0), "beside fewer than 50");
}

export async function measure(): Promise<Row[]> {
  const dir = mkdtempSync(join(tmpdir(), "piroom-bench-"));
  // Starting a program costs Node more the more memory it holds, so hold what a busy room does.
  const ballast = Buffer.alloc(150 * 2 ** 20, 1);
  try {
    const small = await project(dir, 100);
    return [
      await checkpoints(small, "100 files", 25),
      await checkpoints(await project(dir, 20_000), "20,000 files"),
      await handOver(small),
      await manyWorktrees(await project(dir, 1), await project(dir, 2)),
    ];
  } finally {
    ballast.fill(0);
    rmSync(dir, { recursive: true, force: true });
  }
}
