// Runs a worktree's setup commands when its manifests call for it, and keeps what they leave out of the work.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { matches } from "../../state/ownership.ts";
import { MANIFESTS } from "../../state/risk.ts";
import type { Repository } from "../workspace/repository.ts";
import { restoreFiles, setupRecordFile } from "../workspace/setup-traces.ts";
import { readIfThere, replaceFile } from "../workspace/small-files.ts";
import { type Project, setupIn } from "../workspace/stacks.ts";
import type { Worktree } from "../workspace/worktree.ts";
import { checkFilesOf } from "./check-files.ts";
import { pathsOf } from "./risks.ts";
import { type Ran, type Run, runAll } from "./run-command.ts";

/** A worktree's last good setup. */
interface Done {
  tree: string;
  commands: string[];
  /** The untracked files and folders that it made. */
  made: string[];
}

/** Installing reads these too: patches to packages, and the schema from which a client is generated. */
const INPUTS = [...MANIFESTS, "patches/*.patch", "*.prisma"];

/** What a setup may make that owes nothing to the project's sources. */
const INSTALLED = [
  ...MANIFESTS,
  "**/{node_modules,bower_components,.venv,venv,vendor,deps,.bundle,.yarn,.pnp.*,.husky,*.egg-info,__pycache__}",
  "**/{.env*,*.log}",
];

/** One path as a .gitignore line. */
const exactly = (path: string) => `/${path.replace(/[\\*?[\]!# ]/g, "\\$&")}`;

export class Setup {
  readonly commands: string[];
  private readonly done: Done | undefined;

  /** For a worktree whose files are `tree`. */
  constructor(
    private readonly repo: Repository,
    private readonly project: Project,
    private readonly worktree: Worktree,
    private readonly tree: string,
  ) {
    this.commands = setupIn(project, worktree.path);
    const text = readIfThere(setupRecordFile(repo, worktree));
    this.done = text ? JSON.parse(text) : undefined;
  }

  /** What the last setup made, as .gitignore lines. */
  get made(): string[] {
    return this.done?.made.map(exactly) ?? [];
  }

  /** The last setup built something from another tree's sources, as a `prepare` script does. */
  get isStale(): boolean {
    const { done } = this;
    return done !== undefined && done.tree !== this.tree && done.made.some((path) => !matches(INSTALLED, path));
  }

  async isNeeded(): Promise<boolean> {
    const { done, repo, tree, commands } = this;
    if (!done) return commands.length > 0;
    if (done.commands.join("\n") !== commands.join("\n")) return true;
    if (!done.made.every((path) => existsSync(join(this.worktree.path, path)))) return true;
    if (done.tree === tree) return false;
    // Git may have pruned the earlier tree.
    const changes = await repo.changes(done.tree, tree).catch(() => undefined);
    if (!changes || changes.some(({ submodule }) => submodule)) return true;
    const paths = pathsOf(changes);
    if (paths.some((path) => matches(INPUTS, path))) return true;
    if (!this.project.setupIsSet) return false;
    const { files } = await checkFilesOf(repo, tree, commands, []);
    return paths.some((path) => files.has(path));
  }

  /** Gives the command that failed, if one did. */
  async run(run: Run): Promise<Ran | undefined> {
    const { worktree, repo, tree, commands } = this;
    rmSync(setupRecordFile(repo, worktree), { force: true });
    if (commands.length === 0) return undefined;
    const [before, there] = await Promise.all([worktree.snapshot(), worktree.untracked()]);
    try {
      const { failed } = await runAll(run, commands);
      if (failed) return failed;
    } finally {
      const changes = await repo.changes(before, await worktree.snapshot());
      const added = changes.filter(({ status }) => status === "added" || status === "renamed");
      await worktree.leaveOut(added.map(({ path }) => exactly(path)));
      const altered = changes.filter(({ status }) => status !== "added").map(({ path, from }) => from ?? path);
      if (altered.length > 0) await restoreFiles(repo, worktree, before, altered);
    }
    const [old, kept] = [new Set(there), new Set(this.done?.made)];
    const made = (await worktree.untracked()).filter((path) => !old.has(path) || kept.has(path));
    replaceFile(setupRecordFile(repo, worktree), JSON.stringify({ tree, commands, made } satisfies Done));
    return undefined;
  }
}
