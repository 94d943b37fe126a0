import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { land, openPullRequest } from "../../src/workspace/landing.ts";
import { writeFiles } from "../support/repository.ts";
import { openWorkspace } from "../support/workspace.ts";

const HEAD = "piroom/cart/integration";

async function finishedFeature() {
  const workspace = await openWorkspace({ "a.txt": "one\n", other: "", old: "" }, { name: "é x", branch: "master" });
  const { user } = workspace;
  const from = user.git("rev-parse", "HEAD");
  user.git("switch", "-qc", HEAD);
  user.commit({ "a.txt": "two\n", old: null }, "First é\n\nWhy.");
  const commit = user.commit({ "src/new": "new\n" }, "Second");
  user.git("switch", "-q", "master");
  return { ...workspace, landing: { branch: "master", from, commit, head: HEAD, title: "--Cart", body: "It's $HOME" } };
}

/** Stands in for gpg: git takes any signature, and this one differs each time, as real ones do. */
function signWith(user, program = 'cat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo "signed $$"') {
  writeFiles(user.dir, { signer: `#!/bin/sh\n${program}` });
  user.git("config", "gpg.program", join(user.dir, "signer"));
  user.git("config", "commit.gpgsign", "yes");
}

describe("landing", () => {
  test("updates the checkout, keeps unrelated uncommitted work, and can be repeated", async () => {
    const { user, repo, landing } = await finishedFeature();
    user.write({ other: "mine", notes: "mine" });
    user.git("add", "other");
    user.git("config", "branch.master.mergeOptions", "--no-ff");
    expect(await land(repo, landing)).toEqual({ commit: landing.commit });
    expect(await land(repo, landing)).toEqual({ commit: landing.commit });
    expect([user.git("rev-parse", "HEAD"), user.read("a.txt")]).toEqual([landing.commit, "two\n"]);
    expect(user.git("status", "--porcelain")).toBe("M  other\n?? notes");
  });

  const obstacles = {
    edited: (user) => user.write({ "a.txt": "mine" }),
    untracked: (user) => user.write({ "src/new": "mine" }),
    ignored: (user) => user.write({ "src/new": "mine", ".git/info/exclude": "src" }),
    "only staged": (user) => [user.write({ "a.txt": "mine" }), user.git("add", "."), user.write({ "a.txt": "two\n" })],
    "assume-unchanged": (user) => [user.git("update-index", "--assume-unchanged", "old"), user.write({ old: "mine" })],
  };
  test.each(Object.entries(obstacles))("never overwrites work that is %s", async (_kind, make) => {
    const { user, repo, landing, checkoutState } = await finishedFeature();
    user.git("config", "merge.autoStash", "true");
    make(user);
    const { index: _refreshed, ...before } = checkoutState();
    const staged = user.git("ls-files", "--stage");
    await expect(land(repo, landing)).rejects.toThrow(/overwrite uncommitted work.*: (a.txt|src\/new|old)\. Nothing/);
    expect(checkoutState()).toMatchObject(before);
    expect(user.git("ls-files", "--stage")).toBe(staged);
  });

  test("finishes a landing that was cut short, once the user has cleared its lock", async () => {
    const { user, repo, landing } = await finishedFeature();
    user.write({ old: null, "src/new": "new\n", ".git/index.lock": "" });
    await expect(land(repo, landing)).rejects.toThrow(`rm '${repo.commonDir}/index.lock'`);
    user.write({ ".git/index.lock": null });
    await land(repo, landing);
    expect([user.git("rev-parse", "HEAD"), user.git("status", "--porcelain")]).toEqual([landing.commit, ""]);
  });

  test("moves only the branch when the user is elsewhere, and refuses a base that has moved", async () => {
    const { user, repo, landing, checkoutState } = await finishedFeature();
    user.commit({ later: "" });
    await expect(land(repo, landing)).rejects.toThrow(/master has moved/);
    user.git("switch", "-qc", "elsewhere");
    user.git("branch", "-f", "master", landing.from);
    const before = checkoutState();
    await land(repo, landing);
    expect([user.git("rev-parse", "master"), checkoutState()]).toEqual([landing.commit, before]);
  });

  test("signs each commit where the user's git signs, once", async () => {
    const { user, repo, landing } = await finishedFeature();
    signWith(user, "exit 1");
    await expect(land(repo, landing)).rejects.toThrow(/signing failed, so nothing was landed/);
    signWith(user);
    repo.env = { ...user.env, EDITOR: "vi", GIT_SSH_COMMAND: "ssh", GIT_CONFIG_COUNT: "0", PAGER: "less" };
    const { commit } = await land(repo, landing);
    const story = (tip) => user.git("log", "--format=%T %an %ad %B", tip);
    expect(story("HEAD")).toBe(story(landing.commit));
    expect(user.git("log", "--format=raw").match(/^gpgsig signed/gm)).toHaveLength(2);

    expect(await land(repo, landing)).toEqual({ commit });
    const merged = await repo.commitTree(await repo.treeOf(commit), [commit, landing.commit], "Merge");
    expect(await land(repo, { ...landing, from: commit, commit: merged })).toEqual({ commit });
    expect(user.git("rev-parse", "HEAD")).toBe(commit);
  });
});

test("a pull request is pushed and opened once, with the evidence as its text", async () => {
  const { user, repo, landing } = await finishedFeature();
  writeFiles(user.dir, {
    "bin/gh": `#!/bin/sh
      [ "$1" = --version ] && exit
      [ -e ../asked ] && { printf 'a pull request for branch "x" already exists:\\nhttps://example.com/7\\n' >&2; exit 1; }
      { printf '%s\\n' "$@"; cat; } >../asked; echo https://example.com/7`,
  });
  repo.env = { ...user.env, PATH: `${user.dir}/bin:${user.env.PATH}` };
  await expect(openPullRequest(repo, landing)).rejects.toThrow(/no remote to push to/);
  user.git("init", "-q", "--bare", "../remote");
  user.git("remote", "add", "upstream", "../remote");

  for (const _attempt of [1, 2]) expect(await openPullRequest(repo, landing)).toEqual({ url: "https://example.com/7" });
  expect(user.git("-C", "../remote", "rev-parse", HEAD)).toBe(landing.commit);
  expect(user.read("../asked")).toBe(
    `pr\ncreate\n--base=master\n--head=${HEAD}\n--title=--Cart\n--body-file=-\nIt's $HOME`,
  );
  expect(user.git("rev-parse", "master")).toBe(landing.from);
});
