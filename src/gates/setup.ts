// Runs a worktree's setup commands when its manifests call for it, and keeps what they leave out of the work.

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { matches } from "../../state/ownership.ts";
import { MANIFESTS } from "../../state/risk.ts";
import { pathsOf } from "../../state/run.ts";
import { ignoreLine } from "../workspace/git-syntax.ts";
import { copyInstall, type Install, type KeptInstall, keepInstall, keptInstall } from "../workspace/kept-install.ts";
import type { Repository } from "../workspace/repository.ts";
import { restoreFiles, setupRecordFile } from "../workspace/setup-traces.ts";
import { commandsOf } from "../workspace/shell-commands.ts";
import { readIfThere, replaceFile } from "../workspace/small-files.ts";
import { type Project, setupIn } from "../workspace/stacks.ts";
import { purposeOf } from "../workspace/stacks-commands.ts";
import type { Worktree } from "../workspace/worktree.ts";
import { checkFilesOf } from "./check-files.ts";
import { type Ran, type Run, runAll, type Watch } from "./run-command.ts";

/** Installing reads these too: patches to packages, and the schema from which a client is generated. */
const INPUTS = [...MANIFESTS, "patches/*.patch", "*.prisma"];

/** What a setup may make that owes nothing to the project's sources. */
const INSTALLED = [
  ...MANIFESTS,
  "**/{node_modules,bower_components,.venv,venv,vendor,deps,.bundle,.yarn,.pnp.*,.husky,*.egg-info,__pycache__}",
  "**/{.env*,*.log}",
];

const isInstalled = (path: string) => matches(INSTALLED, path);

/** Any other command may do something for its worktree that a copy would not, such as making a database. */
const onlyInstalls = (line: string) => commandsOf(line).every((command) => purposeOf(command) === "install");

export class Setup {
  readonly commands: string[];
  /** The worktree's last good setup. */
  private readonly done: Install | undefined;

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
    return this.done?.made.map(ignoreLine) ?? [];
  }

  /** The last setup built something from another tree's sources, as a `prepare` script does. */
  get isStale(): boolean {
    const { done } = this;
    return done !== undefined && done.tree !== this.tree && !done.made.every(isInstalled);
  }

  async isNeeded(): Promise<boolean> {
    const { done, commands } = this;
    if (!done) return commands.length > 0;
    return !done.made.every((path) => this.has(path)) || !(await this.isSameAs(done));
  }

  /** Gives the command that failed, if one did. With `trusted`, no agent has been at the files, so others may copy the result. */
  async run(run: Run, watch: Watch, trusted: boolean): Promise<Ran | undefined> {
    const { worktree, repo, tree, commands } = this;
    rmSync(setupRecordFile(repo, worktree), { force: true });
    if (commands.length === 0) return undefined;
    const [before, there, kept] = await Promise.all([worktree.snapshot(), worktree.untracked(), this.fittingCopy()]);
    try {
      const copied = kept && (await this.copy(kept, watch));
      const { failed } = await runAll(run, copied ? [] : commands);
      if (failed) return failed;
    } finally {
      const changes = await repo.changes(before, await worktree.snapshot());
      const added = changes.filter(({ status }) => status === "added" || status === "renamed");
      await worktree.leaveOut(added.map(({ path }) => ignoreLine(path)));
      const altered = changes.filter(({ status }) => status !== "added").map(({ path, from }) => from ?? path);
      if (altered.length > 0) await restoreFiles(repo, worktree, before, altered);
    }
    const [old, earlier] = [new Set(there), new Set(this.done?.made)];
    const made = (await worktree.untracked()).filter((path) => !old.has(path) || earlier.has(path));
    const install: Install = { tree, commands, made };
    const fromNothing = made.length > 0 && !made.some((path) => old.has(path));
    if (trusted && !kept && fromNothing && made.every(isInstalled) && commands.every(onlyInstalls)) {
      await keepInstall(repo, worktree.path, install);
    }
    replaceFile(setupRecordFile(repo, worktree), JSON.stringify(install));
    return undefined;
  }

  private has(path: string): boolean {
    return existsSync(join(this.worktree.path, path));
  }

  /** Whether setup would do here what it did for `other`. */
  private async isSameAs(other: Install): Promise<boolean> {
    const { repo, tree, commands } = this;
    if (other.commands.join("\n") !== commands.join("\n")) return false;
    if (other.tree === tree) return true;
    // Git may have pruned the earlier tree.
    const changes = await repo.changes(other.tree, tree).catch(() => undefined);
    if (!changes || changes.some(({ submodule }) => submodule)) return false;
    const paths = pathsOf(changes);
    if (paths.some((path) => matches(INPUTS, path))) return false;
    if (!this.project.setupIsSet) return true;
    const { files } = await checkFilesOf(repo, tree, commands, []);
    return !paths.some((path) => files.has(path));
  }

  private async fittingCopy(): Promise<KeptInstall | undefined> {
    const kept = keptInstall(this.repo);
    return kept && (await this.isSameAs(kept)) ? kept : undefined;
  }

  private async copy(kept: KeptInstall, { signal, onCommand }: Watch): Promise<boolean> {
    if (kept.made.some((path) => this.has(path))) return false;
    signal.throwIfAborted();
    const started = Date.now();
    const shown = onCommand?.(`copy what ${this.commands.join(" && ")} installed before`);
    const copied = await copyInstall(this.repo, kept, this.worktree.path);
    shown?.end(copied, Date.now() - started);
    return copied;
  }
}
