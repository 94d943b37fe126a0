import { cpSync, existsSync, mkdirSync, readdirSync, realpathSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { gitFailure } from "../../src/workspace/git-failure.ts";
import { locate } from "../../src/workspace/locate.ts";
import { BranchInUse } from "../../src/workspace/refs.ts";
import { Repository } from "../../src/workspace/repository.ts";
import { Refusal } from "../../state/refusal.ts";
import { makeRepository, scratchFolder, writeFiles } from "../support/repository.ts";
import { BRANCH, filesOf, openWorkspace } from "../support/workspace.ts";

describe("opening", () => {
  test("finds the checkout from a subfolder, and a linked worktree's common folder", () => {
    const user = makeRepository({ "src/a.ts": "" }, { name: "My Projects/é x" });
    const commonDir = join(user.root, ".git");
    user.git("worktree", "add", "-q", join(user.dir, "side"));
    expect(locate(join(user.root, "src"))).toEqual({ root: user.root, commonDir });
    expect(locate(join(user.dir, "side/src"))).toEqual({ root: join(user.dir, "side"), commonDir });
  });

  test("refuses, with the mend, a folder that is no repository, one with no commits, and a detached HEAD", async () => {
    expect(() => locate(scratchFolder())).toThrow(/not in a git repository.*git init/);
    const { user, repo } = await openWorkspace({}, { branch: "trunk" });
    await expect(repo.currentBase()).rejects.toThrow(/has no commits.*git commit/);
    const commit = user.commit({ a: "" });
    expect(await repo.currentBase()).toEqual({ branch: "trunk", commit });
    user.git("switch", "-q", "--detach");
    await expect(repo.currentBase()).rejects.toThrow(/detached.*git switch/);
  });

  test("refuses a git that is too old, or missing", async () => {
    const { root, dir, env } = makeRepository();
    const open = () => Repository.open(root, { ...env, PATH: join(dir, "bin") });
    await expect(open()).rejects.toThrow(/no git on the PATH/);
    writeFiles(dir, { "bin/git": "#!/bin/sh\necho git version 2.34.1" });
    await expect(open()).rejects.toThrow(/needs git 2.38 or later, and this is git 2.34.1/);
  });
});

describe("the link to the runs", () => {
  test("is ignored, loses no run to git clean, and survives a move", async () => {
    const { user, repo } = await openWorkspace();
    await repo.linkRuns();
    user.write({ ".pi/workflow/runs/cart/run.json": "{}" });
    expect(await repo.uncommitted()).toEqual([]);
    user.git("clean", "-xfd");
    await repo.linkRuns();
    renameSync(user.root, `${user.root}-moved`);
    expect(readdirSync(`${user.root}-moved/.pi/workflow/runs/cart`)).toEqual(["run.json"]);
  });

  test("leaves a real folder alone, and writes nothing through a linked .pi", async () => {
    const { user, repo } = await openWorkspace({ ".pi/workflow/runs/mine": "x" });
    await repo.linkRuns();
    expect(user.read(".pi/workflow/runs/mine")).toBe("x");
    user.write({ ".pi": null });
    const elsewhere = scratchFolder();
    symlinkSync(elsewhere, join(user.root, ".pi"));
    await repo.linkRuns();
    expect(readdirSync(elsewhere)).toEqual([]);
  });
});

describe("branches and refs", () => {
  test("a branch moves only from where it was expected, and repeating the move is no fault", async () => {
    const { user, repo } = await openWorkspace();
    const [first, second, third] = [user.git("rev-parse", "HEAD"), user.commit({ b: "" }), user.commit({ c: "" })];
    await repo.moveBranch(BRANCH, first, undefined);
    await repo.moveBranch(BRANCH, second, first);
    await repo.moveBranch(BRANCH, second, first);
    await expect(repo.moveBranch(BRANCH, third, first)).rejects.toThrow(/something other than piroom changed it/);
    expect(await repo.resolve(BRANCH)).toBe(second);
    expect(await repo.branches("piroom/ca")).toEqual([BRANCH]);
    expect([await repo.isAncestor(first, third), await repo.isAncestor(third, first)]).toEqual([true, false]);
    expect([await repo.resolve("--all"), await repo.resolve("1".repeat(40))]).toEqual([undefined, undefined]);
  });

  test("a branch that the user has checked out, or is rebasing, neither moves nor goes", async () => {
    const { user, repo } = await openWorkspace();
    const [first, second] = [user.git("rev-parse", "HEAD"), user.commit({ b: "" })];
    const side = join(user.dir, "side");
    user.git("worktree", "add", "-q", "-b", BRANCH, side, second);
    await expect(repo.moveBranch("main", first, second)).rejects.toThrow(BranchInUse);
    await expect(repo.moveBranch(BRANCH, first, second)).rejects.toThrow(`checked out in ${side}`);
    expect(() => user.gitIn(side, "rebase", "--exec", "false", first)).toThrow();
    await expect(repo.deleteBranch(BRANCH)).rejects.toThrow(/middle of a rebase/);
    expect(await repo.resolve(BRANCH)).toBe(second);
  });

  test("a branch named piroom is named as the obstacle", async () => {
    const { user, ticket } = await openWorkspace();
    user.git("branch", "piroom");
    await expect(ticket()).rejects.toThrow(/"piroom" is in the way.*git branch -m/);
  });

  test("piroom clears its own leftover lock, and says how to clear the user's", async () => {
    const { user, repo } = await openWorkspace();
    const commit = user.git("rev-parse", "HEAD");
    user.write({ ".git/refs/piroom/cart/1.lock": "", ".git/packed-refs.lock": "" });
    user.git("config", "core.packedRefsTimeout", "0");
    await repo.keep("cart/1", commit);
    await expect(repo.dropRefs("cart")).rejects.toThrow(`rm '${repo.commonDir}/packed-refs.lock'`);
    user.write({ ".git/packed-refs.lock": null });
    await repo.keep("refs/piroom/cart-2/1", commit);
    await repo.dropRefs("cart");
    expect(user.git("for-each-ref", "--format=%(refname)", "refs/piroom")).toBe("refs/piroom/cart-2/1");
  });

  test("deleting a branch keeps the commits that only it had", async () => {
    const { user, repo } = await openWorkspace();
    const base = user.git("rev-parse", "HEAD");
    const only = await repo.commitTree(await repo.treeOf(base), [base], "Only here");
    await repo.moveBranch(BRANCH, only, undefined);
    await repo.moveBranch("piroom/cart/02", base, undefined);
    for (const branch of [BRANCH, BRANCH, "piroom/cart/02"]) await repo.deleteBranch(branch);
    expect(await repo.branches("piroom/")).toEqual([]);
    expect(user.git("for-each-ref", "--format=%(parent)", "refs/piroom")).toBe(only);
  });
});

describe("trees", () => {
  const lines = (first, last) => `${first}\n2\n3\n4\n5\n${last}\n`;

  test("merges cleanly, reports conflicts with their markers, and reverts", async () => {
    const { user, repo } = await openWorkspace({ "é f": lines(1, 6) });
    const base = user.git("rev-parse", "HEAD");
    const top = user.commit({ "é f": lines("top", 6) });
    const both = user.commit({ "é f": lines("top", "end") });
    user.git("switch", "-q", "--detach", base);
    const end = user.commit({ "é f": lines(1, "end") });
    const rival = user.commit({ "é f": lines("rival", 6) });

    expect(await repo.merge(top, end)).toEqual({ tree: await repo.treeOf(both), conflicts: [] });
    expect(await repo.merge(both, base, top)).toEqual({ tree: await repo.treeOf(end), conflicts: [] });
    const clash = await repo.merge(top, rival);
    expect(clash.conflicts).toEqual(["é f"]);
    expect(await repo.readFile(clash.tree, "é f")).toMatch(/<{7}.*\ntop\n={7}\nrival\n>{7}/);
    await expect(repo.merge(top, "nothing")).rejects.toThrow(/merge-tree failed/);
  });

  test("diffs read the same whatever the user's configuration and environment, and need no index lock", async () => {
    const { user, repo } = await openWorkspace({ old: lines(1, 6), gone: "x\n", "é.txt": "a\n\nb\n" });
    const from = user.git("rev-parse", "HEAD");
    const to = user.commit({ old: null, ":new\tname": lines(1, 6), gone: null, "é.txt": "a\n\nc\nd\n", "*.bin": "\0" });
    const patch = await repo.patch(from, to);
    for (const setting of [
      "diff.external=false",
      "diff.noprefix=true",
      "color.ui=always",
      "diff.suppressBlankEmpty=1",
    ]) {
      user.git("config", ...setting.split("="));
    }
    user.write({ ".git/index.lock": "", "new/file": "", "é.txt": "" });
    repo.env = { ...user.env, GIT_DIR: "/nowhere", GIT_INDEX_FILE: "/nowhere", GIT_DIFF_OPTS: "-u0" };

    expect(await repo.patch(from, to)).toBe(patch);
    expect(patch).toContain("+++ b/é.txt\n@@ -1,3 +1,4 @@\n a\n \n-b\n");
    expect(await repo.patch(from, to, ["*"])).toBe("");
    expect(await repo.uncommitted()).toEqual(["é.txt", "new/"]);
    expect(await repo.changes(from, to)).toEqual([
      { path: "*.bin", status: "added", added: 0, removed: 0, binary: true },
      { path: ":new\tname", from: "old", status: "renamed", added: 0, removed: 0 },
      { path: "gone", status: "deleted", added: 0, removed: 1 },
      { path: "é.txt", status: "modified", added: 2, removed: 1 },
    ]);
  });

  test.each([0, 300])("overlays paths, deletions and a file turned folder, among %i more", async (more) => {
    const { user, repo } = await openWorkspace({ src: "old", "t/gone": "x", "t/x": "file", "t/stay": "old" });
    const base = user.git("rev-parse", "HEAD");
    const next = user.commit({ src: "new", "t/gone": null, "t/x": null, "t/x/y": "#!new", "t/stay": "new" });
    const absent = Array.from({ length: more }, (_, n) => `absent/${n}`);
    const tree = await repo.overlay(base, next, ["t/gone", "t/x/y", ...absent]);
    expect(await filesOf(repo, tree)).toEqual(["src", "t/stay", "t/x/y"]);
    expect(await repo.changes(tree, next)).toMatchObject([{ path: "src" }, { path: "t/stay" }]);
    expect(await repo.blobIds(tree, ["src", "t/gone", ...absent])).toEqual({
      src: user.git("rev-parse", `${base}:src`),
    });
    expect([await repo.readFile(tree, "t"), await repo.readFile(tree, "t/gone")]).toEqual([undefined, undefined]);
  });

  test("commits with no identity set, never signs, and keeps the message as text", async () => {
    const { user, repo } = await openWorkspace();
    writeFiles(user.home, { ".gitconfig": "[user]\nuseConfigOnly\n[commit]\ngpgsign\n[gpg]\nprogram = false\n" });
    const message = "-n it's $(touch x) `é` \\n %s\n\n# kept";
    const commit = await repo.commitTree(await repo.treeOf("HEAD"), [], message);
    expect(user.git("log", "--format=%an %G? %B", commit)).toBe(`piroom N ${message}`);
  });
});

describe("a repository that moves or is copied", () => {
  const again = async (root, env) =>
    (await Repository.open(root, env)).worktree({ feature: "cart", name: "01", branch: BRANCH, at: "HEAD" });

  test("a moved one keeps its worktrees and their work", async () => {
    const { user, ticket } = await openWorkspace();
    const { path, write, git } = await ticket();
    write({ work: "x" });
    const moved = join(user.dir, "elsewhere", "renamed");
    mkdirSync(join(user.dir, "elsewhere"));
    renameSync(user.root, moved);
    expect(await again(moved, { ...user.env, XDG_DATA_HOME: undefined })).toMatchObject({ path, created: false });
    expect(git("status", "--porcelain")).toBe("?? work");
  });

  test("a copy gets worktrees of its own, and cannot remove the original's", async () => {
    const { user, ticket } = await openWorkspace();
    const { path, git } = await ticket();
    const copy = join(user.dir, "copy", "shop");
    cpSync(user.root, copy, { recursive: true });
    await (await Repository.open(copy, user.env)).removeWorktree(path);
    const theirs = await again(copy, user.env);
    expect(theirs.path).not.toBe(path);
    expect(existsSync(join(theirs.path, "a.txt"))).toBe(true);
    expect(realpathSync(git("rev-parse", "--git-common-dir"))).toBe(join(user.root, ".git"));
  });
});

test("a full disk is the user's to mend; an unknown failure keeps git's words", () => {
  const full = gitFailure(["add"], "fatal: unable to write loose object file: No space left on device");
  expect(full).toBeInstanceOf(Refusal);
  expect(full.message).toMatch(/disk is full/);
  expect(gitFailure(["add"], "fatal: odd\n").message).toBe("git add failed: fatal: odd");
});
