import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BranchInUse } from "../../src/workspace/refs.ts";
import { scratchFolder, writeFiles } from "../support/repository.ts";
import { BRANCH, filesOf, openWorkspace, SAVED } from "../support/workspace.ts";

test("eight tickets work at once, and a dirty checkout with an awkward path is as it was", async () => {
  const { user, repo, shellIn, checkoutState } = await openWorkspace(undefined, { name: "My Projects/é x'" });
  user.write({ "a.txt": "stashed" });
  user.git("stash");
  user.write({ "a.txt": "staged" });
  user.git("add", "a.txt");
  user.write({ "a.txt": "edited", new: "untracked" });
  const before = checkoutState();
  const { commit: base } = await repo.currentBase();

  await Promise.all(
    [..."12345678"].map(async (name) => {
      const worktree = await repo.worktree({ feature: "cart", name, branch: `piroom/cart/${name}`, at: base });
      writeFiles(worktree.path, { [name]: name });
      await worktree.commit({ base, message: name, shell: shellIn(worktree.path) });
      expect(await filesOf(repo, `piroom/cart/${name}`)).toEqual([name, "a.txt"]);
    }),
  );
  expect(user.git("worktree", "list").match(/\[piroom\/cart\/\d\]$/gm)).toHaveLength(8);
  expect(checkoutState()).toEqual(before);
});

describe("snapshots", () => {
  test("hold untracked files, and leave the agent's index alone, even when it is locked", async () => {
    const { ticket } = await openWorkspace({ "a.txt": "one\n", ".gitignore": "*.log\n" });
    const { write, git, worktree, snapshotFiles } = await ticket();
    write({ "a.txt": null, "new/b": "", "x.log": "", [`${git("rev-parse", "--git-dir")}/index.lock`]: "" });
    expect(await snapshotFiles()).toEqual([".gitignore", "new/b"]);
    expect(git("status", "--porcelain")).toBe(" D a.txt\n?? new/");
    expect(new Set(await Promise.all([worktree.snapshot(), worktree.snapshot()])).size).toBe(1);
  });

  test("owe nothing to earlier ones: files ignored since are out, and a tracked file that was rebuilt is in", async () => {
    const { user, ticket } = await openWorkspace({ "dist/kept.js": "1" });
    user.commit({ ".gitignore": "dist\n" });
    const { write, snapshotFiles } = await ticket();
    write({ "node_modules/x": "", dist: null });
    expect(await snapshotFiles()).toEqual([".gitignore", "node_modules/x"]);
    write({ ".gitignore": "dist\nnode_modules\n", "dist/kept.js": "2", "dist/other.js": "" });
    expect(await snapshotFiles()).toEqual([".gitignore", "dist/kept.js"]);
  });

  test("see an edit of the same size, before and after git starts to trust file times", async () => {
    const { repo, ticket } = await openWorkspace();
    const { write, worktree, git } = await ticket();
    write({ "a.txt": "two\n" });
    expect(await repo.readFile(await worktree.snapshot(), "a.txt")).toBe("two\n");
    utimesSync(join(git("rev-parse", "--git-dir"), "piroom-base"), 1, 1);
    expect(await repo.readFile(await worktree.snapshot(), "a.txt")).toBe("two\n");
    write({ "a.txt": "six\n" });
    expect(await repo.readFile(await worktree.snapshot(), "a.txt")).toBe("six\n");
  });

  test("hold the files of repositories nested inside, with or without commits", async () => {
    const { ticket } = await openWorkspace();
    const { write, git, snapshotFiles } = await ticket();
    write({ "lib é/x": "", "lib é/inner/y": "" });
    git("-C", "lib é", "init", "-q");
    git("-C", "lib é", "commit", "-q", "--allow-empty", "-m", "x");
    git("-C", "lib é/inner", "init", "-q");
    expect(await snapshotFiles()).toEqual(["a.txt", "lib é/inner/y", "lib é/x"]);
  });

  test("leave out what leaveOut names, as well as the user's global ignores; sweep spares only what it is told to", async () => {
    const { user, ticket } = await openWorkspace({ "out/tracked": "", ".worktreeinclude": ".env" });
    user.write({ ".env": "A=1" });
    writeFiles(user.home, { ".config/git/ignore": "*.swp\n" });
    const first = await ticket();
    await first.worktree.leaveOut(["out/", "deps/"]);
    const { write, worktree, base, snapshotFiles } = await ticket();
    write({ "out/built": "", "deps/x": "", "a.swp": "", work: "" });
    expect(await snapshotFiles()).toEqual([".worktreeinclude", "out/tracked", "work"]);
    await worktree.reset({ base });
    expect(await worktree.untracked()).toEqual([".env", "a.swp", "deps/", "out/built"]);
    await worktree.sweep(["deps/"]);
    expect(await worktree.untracked()).toEqual([".env", "deps/"]);
  });
});

describe("committing", () => {
  test("makes one commit on the base however often it is asked, and leaves the worktree clean", async () => {
    const { user, ticket } = await openWorkspace();
    const { write, commit, git, base } = await ticket();
    write({ b: "1" });
    await commit("First round");
    write({ b: "2" });
    const second = await commit();
    user.git("config", "user.name", "Renamed");
    expect(await commit()).toEqual(second);
    expect(user.git("log", "--format=%H %P %s", `main..${BRANCH}`)).toBe(`${second.commit} ${base} Add the cart`);
    expect(git("status", "--porcelain")).toBe("");
  });

  const agentCommits = ({ git }) => {
    git("add", "-A");
    git("commit", "-qm", "The agent's own");
  };
  const habits = {
    commits: agentCommits,
    "switches branch": (t) => [t.git("switch", "-qc", "mine"), agentCommits(t)],
    detaches: (t) => [t.git("switch", "-q", "--detach"), agentCommits(t)],
    "marks a file assume-unchanged": (t) => t.git("update-index", "--assume-unchanged", "a.txt"),
    "deletes its branch": (t) => t.git("update-ref", "-d", `refs/heads/${BRANCH}`),
    "rewrites .git": (t) => t.write({ ".git": "gitdir: /nowhere" }),
    "starts a new repository": (t) => [t.write({ ".git": null }), t.git("init", "-q"), agentCommits(t)],
    "leaves a merge unfinished": (t) => {
      t.git("merge", "--no-ff", "--no-commit", t.git("commit-tree", "-p", "HEAD", "-m", "Side", "HEAD^{tree}"));
    },
  };
  test.each(Object.entries(habits))("takes all the work of an agent that %s", async (_what, act) => {
    const { user, ticket } = await openWorkspace();
    const t = await ticket();
    t.write({ "a.txt": "changed\n", b: "new" });
    act(t);
    await t.commit();
    expect(user.git("log", "--format=%s", "--name-status", `main..${BRANCH}`)).toBe("Add the cart\n\nM\ta.txt\nA\tb");
    expect(t.git("status")).toBe(`On branch ${BRANCH}\nnothing to commit, working tree clean`);
  });

  test("keeps a commit that the agent made and then undid", async () => {
    const { user, ticket } = await openWorkspace();
    const t = await ticket();
    t.write({ idea: "first try" });
    agentCommits(t);
    t.write({ idea: null });
    await t.commit();
    expect(user.git("show", `${SAVED}^:idea`)).toBe("first try");
  });

  test("waits while the user has the ticket's branch checked out", async () => {
    const { user, ticket } = await openWorkspace();
    const { write, commit, worktree, base, read } = await ticket();
    user.git("switch", "-q", "--ignore-other-worktrees", BRANCH);
    write({ b: "work" });
    await expect(commit()).rejects.toThrow(BranchInUse);
    await expect(worktree.reset({ base })).rejects.toThrow(BranchInUse);
    expect([user.git("rev-parse", "HEAD"), read("b")]).toEqual([base, "work"]);
  });
});

describe("resetting", () => {
  test("keeps what was there under a ref, and spares ignored files", async () => {
    const { user, ticket } = await openWorkspace({ "a.txt": "one\n", ".gitignore": "deps\n" });
    const { write, worktree, base, commit, git, read } = await ticket();
    write({ early: "1" });
    const checkpoint = await worktree.snapshot();
    write({ committed: "2" });
    const made = await commit();
    write({ late: "3", "deps/x": "4" });

    expect(await worktree.reset({ base, content: checkpoint })).toEqual({ saved: SAVED });
    expect([git("rev-parse", "HEAD"), git("status", "--porcelain"), read("deps/x")]).toEqual([base, "?? early", "4"]);
    await worktree.reset({ base });
    expect(user.git("show", `${SAVED}^:late`)).toBe("3");
    expect(user.git("rev-list", SAVED)).toContain(made.commit);
    expect(await worktree.reset({ base })).toEqual({ saved: undefined });
  });

  test("gives exactly the content asked for, whatever was there", async () => {
    const { user, repo } = await openWorkspace();
    const base = user.git("rev-parse", "HEAD");
    const worktree = await repo.worktree({ feature: "_checks", name: "0", at: base });
    const edit = fc.tuple(fc.constantFrom("a.txt", "d", "d/e", "d/e/f", "g"), fc.constantFrom(null, "", "x", "#!y"));
    const apply = (edits) => {
      for (const [path, text] of edits) {
        const parent = ["d", "d/e"].find((p) => path.startsWith(`${p}/`) && !existsSync(`${worktree.path}/${p}/`));
        writeFiles(worktree.path, { [parent ?? path]: null });
        writeFiles(worktree.path, { [path]: text });
      }
    };
    const edits = fc.array(edit, { minLength: 2, maxLength: 5 });
    const property = fc.asyncProperty(edits, edits, async (wanted, junk) => {
      apply(wanted);
      const content = await worktree.snapshot();
      apply(junk);
      await worktree.reset({ base, content, discard: true });
      expect(await worktree.snapshot()).toBe(content);
    });
    await fc.assert(property, { seed: 7, numRuns: 15 });
    expect(user.git("for-each-ref", "refs/piroom")).toBe("");
  });
});

describe("repair and removal", () => {
  test("a deleted worktree comes back from its branch", async () => {
    const { ticket } = await openWorkspace();
    const first = await ticket();
    first.write({ b: "committed" });
    await first.commit();
    expect((await ticket()).worktree.created).toBe(false);
    rmSync(first.path, { recursive: true });
    await expect(first.worktree.snapshot()).rejects.toThrow(/has been removed/);
    const second = await ticket();
    expect([second.worktree.created, second.read("b")]).toEqual([true, "committed"]);
  });

  test.each([".", "HEAD", "piroom.json", "piroom-base"])("work survives damage to git's record: %s", async (part) => {
    const { ticket } = await openWorkspace();
    const first = await ticket();
    first.write({ work: "" });
    const damaged = join(first.git("rev-parse", "--git-dir"), part);
    if (part === ".") rmSync(damaged, { recursive: true });
    else writeFileSync(damaged, "");
    const second = await ticket();
    expect(second.worktree.created).toBe(false);
    expect(await second.snapshotFiles()).toEqual(["a.txt", "work"]);
    expect(second.git("status", "--porcelain", "-b")).toBe(`## ${BRANCH}\n?? work`);
  });

  test("removal saves unfinished work first, and can be repeated", async () => {
    const { user, repo, ticket } = await openWorkspace();
    const { write, path } = await ticket();
    write({ "half/done": "work" });
    await repo.removeWorktree(path);
    await repo.removeWorktree(path);
    expect(user.git("show", `${SAVED}:half/done`)).toBe("work");
    expect(readdirSync(join(path, ".."))).toEqual([]);
    expect(user.git("worktree", "list")).not.toContain(path);
  });

  test("names that are not plain stay inside the folder, and apart", async () => {
    const { repo } = await openWorkspace();
    const paths = ["..", "a/b", "a_b", "1.1", "1.1.removing"].map((name) => repo.worktreePath("..", name));
    expect(new Set(paths).size).toBe(5);
    expect(new Set(paths.map((path) => join(path, "../..")))).toEqual(new Set([repo.worktreesFolder]));
  });
});

describe(".worktreeinclude", () => {
  const files = {
    ".gitignore": ".env\nlocal/\nnode_modules\n",
    ".worktreeinclude": "\uFEFF .env \r\n# no\r\nlocal/\r\n",
  };

  test("its files are copied, and stay out of snapshots, commits and saved work though .gitignore goes", async () => {
    const { user, repo, ticket } = await openWorkspace(files);
    user.write({ ".env": "A=1", "local/[x] y": "2", "node_modules/p/.env": "" });
    const { write, read, commit, worktree, base, path, snapshotFiles } = await ticket();
    expect([read(".env"), read("local/[x] y"), existsSync(join(path, "node_modules"))]).toEqual(["A=1", "2", false]);
    write({ ".gitignore": null });
    expect(await snapshotFiles()).toEqual([".worktreeinclude"]);
    expect(await filesOf(repo, (await commit()).commit)).toEqual([".worktreeinclude"]);
    await worktree.reset({ base });
    await worktree.sweep([]);
    expect(await filesOf(repo, SAVED)).toEqual([".worktreeinclude"]);
    expect([read(".env"), read("local/[x] y")]).toEqual(["A=1", "2"]);
  });

  test("nothing is copied through a link that leads out of the worktree", async () => {
    const { user, ticket } = await openWorkspace(files);
    const outside = scratchFolder();
    symlinkSync(outside, join((await ticket()).path, "local"));
    user.write({ "local/key": "secret" });
    await ticket();
    expect(readdirSync(outside)).toEqual([]);
  });

  test("only credentials count as secrets", async () => {
    const { user, ticket } = await openWorkspace(files);
    const url = "postgres://app:hunter22@db/shop";
    user.write({
      ".env": `\uFEFFAPI_KEY="open sesame"\r\nAPP=discounts\r\nDB=${url}\r\nexport X=a1b2c3d4e5f6g7h8i9\r\n`,
    });
    const { worktree, path } = await ticket();
    expect(readFileSync(join(path, ".env"), "utf8")).toContain("APP");
    expect(worktree.secrets().sort()).toEqual(["a1b2c3d4e5f6g7h8i9", "hunter22", "open sesame", url]);
  });
});
