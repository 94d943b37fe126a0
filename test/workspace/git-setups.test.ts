// What users have in their git set-up: hooks, filters, submodules and settings.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Refusal } from "../../state/refusal.ts";
import { makeRepository } from "../support/repository.ts";
import { BRANCH, openWorkspace, SAVED } from "../support/workspace.ts";

describe("hooks", () => {
  test("one that rewrites files and exits 1 is named, loses nothing, and passes the next time", async () => {
    const { user, ticket } = await openWorkspace();
    user.write({ ".git/hooks/pre-commit": "#!/bin/sh\ngrep -q tidy b && exit; echo tidy >b; echo Fixed b; exit 1" });
    const { write, commit, read, base } = await ticket();
    write({ b: "messy" });
    expect(await commit()).toEqual({
      ok: false,
      cause: "hook",
      message: "The pre-commit hook refused the commit (exit 1), and rewrote b. The work is still in the worktree.",
      output: "Fixed b\n",
    });
    expect([read("b"), user.git("show", `${SAVED}:b`), user.git("rev-parse", BRANCH)]).toEqual([
      "tidy\n",
      "messy",
      base,
    ]);
    expect(user.git("show", `${(await commit()).commit}:b`)).toBe("tidy");
  });

  test("they see the staged work and the branch, may stage and stash, and may edit the message", async () => {
    const { user, ticket, checkoutState } = await openWorkspace();
    user.write({
      ".git/hooks/pre-commit":
        "#!/bin/sh -e\nunset GIT_DIR\ngit stash store $(git stash create)\ngit diff --cached --name-only main >seen\ngit add seen",
      ".git/hooks/commit-msg": '#!/bin/sh\nprintf "\\nOn: %s\\n" $(git branch --show-current) >>"$1"',
    });
    const before = checkoutState();
    const { write, commit } = await ticket();
    write({ b: "" });
    expect(await commit()).toMatchObject({ ok: true });
    expect(user.git("show", `${BRANCH}:seen`)).toBe("b");
    expect(user.git("log", "-1", "--format=%B", BRANCH)).toBe(`Add the cart\n\nOn: ${BRANCH}`);
    expect(checkoutState()).toEqual(before);
  });

  test("work that a hook had stashed when it was stopped is kept", async () => {
    const { user, ticket } = await openWorkspace();
    user.write({ ".git/hooks/pre-commit": "#!/bin/sh\ngit stash -q; touch ../stashed; sleep 900" });
    const { write, worktree, base, shell, path, git } = await ticket();
    write({ b: "work" });
    const stop = new AbortController();
    const committing = worktree.commit({ base, message: "Work", shell, signal: stop.signal });
    await expect.poll(() => existsSync(join(path, "../stashed")), { timeout: 30_000 }).toBe(true);
    stop.abort();
    await expect(committing).rejects.toThrow(/aborted/);
    expect(git("show", `${SAVED}:b`)).toBe("work");
  });

  test("with a relative core.hooksPath, the checkout's hook runs and not the agent's", async () => {
    const { user, ticket } = await openWorkspace({ ".husky/commit-msg": "#!/bin/sh\necho theirs; exit 3" });
    user.git("config", "core.hooksPath", ".husky");
    const { write, commit } = await ticket();
    write({ ".husky/commit-msg": "#!/bin/sh\nexit 0" });
    expect(await commit()).toMatchObject({ message: expect.stringMatching(/commit-msg.*exit 3/), output: "theirs\n" });
  });

  test("no other hook, and no file monitor, is run", async () => {
    const { user, repo, ticket } = await openWorkspace();
    const hook = `#!/bin/sh\ntouch '${user.dir}/ran'; exit 1`;
    for (const name of ["post-checkout", "post-commit", "reference-transaction", "post-index-change", "monitor"]) {
      user.write({ [`.git/hooks/${name}`]: hook });
    }
    user.git("config", "core.fsmonitor", join(user.root, ".git/hooks/monitor"));
    const { write, commit, worktree, base } = await ticket();
    write({ b: "" });
    expect(await commit()).toMatchObject({ ok: true });
    await worktree.reset({ base });
    await repo.uncommitted();
    expect(existsSync(join(user.dir, "ran"))).toBe(false);
  });
});

describe("a required filter that is missing", () => {
  const files = { ".gitattributes": "*.bin filter=big\n", "a.bin": "data" };
  const require = (user, key, program) => {
    user.git("config", "filter.big.required", "true");
    for (const name of key) user.git("config", `filter.big.${name}`, program);
  };

  test.each([[["smudge"]], [["process"]]])(
    "stops a checkout (%s), which is finished once it is there",
    async (keys) => {
      const { user, ticket } = await openWorkspace(files);
      require(user, keys, "git-big-files run");
      const failure = await ticket().catch((error) => error);
      expect(failure).toBeInstanceOf(Refusal);
      expect(failure.message).toMatch(/filter .*big.* is missing or failed/);
      user.git("config", "--remove-section", "filter.big");
      const { worktree, read } = await ticket();
      expect([worktree.created, read("a.bin")]).toEqual([true, "data"]);
    },
  );

  test("stops a commit, a reset and a removal, and the work stays", async () => {
    const { user, repo, ticket } = await openWorkspace(files);
    const { write, commit, worktree, base, path, read } = await ticket();
    require(user, ["clean"], "git-big-files");
    write({ "b.bin": "work" });
    for (const step of [commit, () => worktree.reset({ base }), () => repo.removeWorktree(path)]) {
      await expect(step()).rejects.toThrow(/filter "big"/);
    }
    expect(read("b.bin")).toBe("work");
  });
});

describe("submodules", () => {
  async function withSubmodule() {
    const library = makeRepository({ "lib.c": "v1", ".gitignore": "*.o\n" });
    const workspace = await openWorkspace();
    workspace.user.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "vendor/lib");
    workspace.user.commit({});
    return workspace;
  }

  test("their files are there for the build, follow the base, and are no change", async () => {
    const { user, repo, ticket } = await withSubmodule();
    const { write, read, commit, base, worktree } = await ticket();
    expect(read("vendor/lib/lib.c")).toBe("v1");
    write({ "vendor/lib/lib.o": "built" });
    expect(await commit()).toMatchObject({ ok: true, tree: await repo.treeOf(base) });

    user.write({ "vendor/lib/lib.c": "v2" });
    user.git("-C", "vendor/lib", "commit", "-qam", "Two");
    const next = user.commit({});
    await worktree.reset({ base: next });
    expect(read("vendor/lib/lib.c")).toBe("v2");
    expect(await repo.changes(base, next)).toMatchObject([{ path: "vendor/lib", submodule: true }]);
    expect(user.git("status", "--porcelain")).toBe("");
  });

  test("a commit that an agent made in one never reaches the branch, and its files are kept", async () => {
    const { user, repo, ticket } = await withSubmodule();
    const { write, git, commit, worktree, base } = await ticket();
    write({ "vendor/lib/lib.c": "edit" });
    for (const args of ["init -q", "add -A", "commit -qm Mine"]) git("-C", "vendor/lib", ...args.split(" "));
    expect(await worktree.snapshot()).toBe(await repo.treeOf(base));
    expect(await commit()).toMatchObject({ ok: false, cause: "submodule" });
    expect(user.git("show", `${SAVED}:vendor/lib/lib.c`)).toBe("edit");
  });

  test.each(["checked out", "not checked out"])("an edit in one that is %s is named and kept", async (state) => {
    const { user, ticket } = await withSubmodule();
    if (state === "not checked out") user.git("submodule", "deinit", "-q", "--all");
    const { write, read, commit, worktree, base, path } = await ticket();
    const untouched = readdirSync(join(path, "vendor/lib"));
    write({ "vendor/lib/new.c": "edit" });
    expect(await commit()).toMatchObject({ cause: "submodule", message: expect.stringContaining(SAVED) });
    expect([read("vendor/lib/new.c"), user.git("show", `${SAVED}:vendor/lib/new.c`)]).toEqual(["edit", "edit"]);
    await worktree.reset({ base });
    expect(readdirSync(join(path, "vendor/lib"))).toEqual(untouched);
  });
});

test("sparse checkout, line-end conversion and index settings neither hide files nor invent changes", async () => {
  const { user, repo, ticket } = await openWorkspace({ "in/a": "a\n", "out/b": "b\n", "out/crlf": "c\r\n" });
  user.git("sparse-checkout", "set", "--sparse-index", "in");
  for (const key of ["autocrlf", "safecrlf", "ignoreStat", "splitIndex", "untrackedCache"]) {
    user.git("config", `core.${key}`, "true");
  }
  const { write, read, commit, base } = await ticket();
  expect(read("out/b")).toBe("b\r\n");
  write({ "in/a": "changed\n", "out/new": "mixed\r\nends\n" });
  const changes = await repo.changes(base, (await commit()).commit);
  expect(changes.map(({ path }) => path)).toEqual(["in/a", "out/new"]);
});

test("a repository of SHA-256 objects works, hooks and all", async () => {
  const { user, ticket } = await openWorkspace({});
  user.write({ ".git": null });
  user.git("init", "-q", "--object-format=sha256");
  user.commit({ a: "", ".git/hooks/pre-commit": "#!/bin/sh\ngit diff --cached --name-only" });
  const { write, commit } = await ticket();
  write({ b: "" });
  expect((await commit()).commit).toHaveLength(64);
});
