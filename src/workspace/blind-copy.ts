// A scratch git folder that holds one commit of the user's repository, and nothing that came after it.
// A worktree of the repository itself would share its refs and objects, and so every later commit.

import { cpSync, existsSync, linkSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fields, Git, type GitOptions } from "./git.ts";
import { configValue } from "./git-syntax.ts";
import { findHooks } from "./hooks.ts";
import { dataDir } from "./places.ts";
import { usersCheckouts } from "./refs.ts";
import { Repository } from "./repository.ts";
import type { Sight } from "./sight.ts";
import { namesIn } from "./small-files.ts";
import { erase } from "./worktree-making.ts";

/** The settings that decide what a checked-out file holds. Remotes are left out: they lead to later commits. */
const CONTENT_SETTINGS =
  /^(core\.(autocrlf|eol|symlinks|filemode|ignorecase|precomposeunicode|\w+file)|filter\..*|user\..*)$/;
/** In the user's checkout, and needed to work or to build. */
const TOOLS = [".pi/skills", ".agents", ".venv", "venv"];

/** Its root is still the user's checkout, which settings, skills, hooks and included files come from. */
class BlindGit extends Git {
  override attempt(args: string[], o: GitOptions = {}) {
    const own = { path: this.root, gitDir: this.commonDir };
    return super.attempt(args, o.asUser ? o : { in: own, ...o, setting: o.setting ?? "core.fsync=none" });
  }
}

export class BlindCopies {
  private readonly packs = new Map<string, Promise<string>>();

  private constructor(
    private readonly git: Git,
    /** Holds the copies. It is within piroom's data folder, so none can see another. */
    private readonly dir: string,
    private readonly config: string,
    readonly sight: Sight,
  ) {}

  static async of({ git }: Repository, dir: string): Promise<BlindCopies> {
    const [listed, hooks, format] = await Promise.all([
      git.run(["config", "--local", "--includes", "--list", "-z"], { asUser: true }),
      findHooks(git),
      git.line(["rev-parse", "--show-object-format"]),
    ]);
    const settings = [
      ...fields(listed).filter((entry) => CONTENT_SETTINGS.test(entry.split("\n")[0] ?? "")),
      "core.repositoryformatversion\n1",
      `extensions.objectformat\n${format}`,
      `lfs.storage\n${join(git.commonDir, "lfs")}`,
    ];
    const hidden = [git.root, git.commonDir, ...usersCheckouts(git).map(({ path }) => path), dataDir(git.env)];
    // Husky's hooks call scripts in the folder above theirs.
    const hookFolder = hooks.dir.endsWith("/_") ? dirname(hooks.dir) : hooks.dir;
    const tools = [...TOOLS.map((path) => join(git.root, path)), git.env.VIRTUAL_ENV ?? ""];
    const shown = [...tools, ...(hooks.names.length > 0 ? [hookFolder] : [])];
    const real = (paths: string[]) => paths.filter(existsSync).map((path) => realpathSync.native(path));
    const sight = { hidden: real(hidden), shown: real(shown).filter((path) => !real(hidden).includes(path)) };
    return new BlindCopies(git, dir, settings.map(configText).join(""), sight);
  }

  /** A repository in `folder` that has `base`, without its history. Its worktrees go in that folder too. */
  async make(folder: string, base: string): Promise<Repository> {
    const commonDir = join(folder, "git");
    for (const name of ["refs", "objects/pack", "info"]) mkdirSync(join(commonDir, name), { recursive: true });
    const files = { HEAD: "ref: refs/heads/main\n", config: this.config, shallow: "" };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(commonDir, name), text);
    for (const name of ["info/exclude", "info/attributes"]) {
      const from = join(this.git.commonDir, name);
      if (existsSync(from)) cpSync(from, join(commonDir, name), { dereference: true });
    }
    const git = new BlindGit({ root: this.git.root, commonDir }, { ...this.git.env, XDG_DATA_HOME: folder });
    const copy = new Repository(git, { ...this.sight, shown: [...this.sight.shown, folder] });
    await this.reveal(copy, base);
    return copy;
  }

  /** Adds a commit of the user's repository to a copy. */
  async reveal({ commonDir }: Repository, commit: string): Promise<void> {
    const packing = this.packs.get(commit) ?? this.pack(commit);
    this.packs.set(commit, packing);
    const folder = await packing;
    for (const name of namesIn(folder)) linkSync(join(folder, name), join(commonDir, "objects/pack", name));
    writeFileSync(join(commonDir, "shallow"), `${commit}\n`, { flag: "a" });
  }

  /** Deletes a folder of copies, whatever builds have left in it. */
  erase(folder: string): Promise<void> {
    return erase(this.git, folder);
  }

  private async pack(commit: string): Promise<string> {
    const objects = join(this.dir, "packs", commit);
    const folder = join(objects, "pack");
    mkdirSync(join(objects, "info"), { recursive: true });
    mkdirSync(folder);
    writeFileSync(join(objects, "info/alternates"), `${join(this.git.commonDir, "objects")}\n`);
    // With an object folder of its own, git writes not even a temporary file in the user's.
    await this.git.run(["pack-objects", "-q", "--revs", "--window=0", join(folder, "pack")], {
      input: `--shallow ${commit}\n${commit}\n`,
      env: { GIT_OBJECT_DIRECTORY: objects },
    });
    return folder;
  }
}

/** One entry of `git config --list -z`, as it is written in a file. */
function configText(entry: string): string {
  const [, section, subsection, key, value = "true"] =
    /^([^.]+)\.(?:([^\n]*)\.)?([^.\n]+)(?:\n(.*))?$/s.exec(entry) ?? [];
  return `[${section}${subsection ? ` ${configValue(subsection)}` : ""}]\n${key} = ${configValue(value)}\n`;
}
