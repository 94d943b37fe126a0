// Brings a verified commit into the user's base branch, or offers it as a pull request. Runs in the client.

import { lstatSync } from "node:fs";
import { join } from "node:path";
import type { Landing } from "../../state/commands.ts";
import { Refusal } from "../../state/refusal.ts";
import { pathsOf } from "../../state/run.ts";
import { listSome } from "../../state/text.ts";
import { fields, type Git, records, withoutGitRedirects } from "./git.ts";
import { gitFailure } from "./git-failure.ts";
import { launch } from "./launcher.ts";
import { porcelain } from "./porcelain.ts";
import { BranchInUse, type Checkout, holderOf, moveBranch, resolveRef } from "./refs.ts";
import type { Repository } from "./repository.ts";
import { signedCopyOf, signIfWanted } from "./signing.ts";
import { blobIds, changes, isAncestor, treeOf } from "./trees.ts";

/** GitHub takes 65,536 characters. */
const MAX_BODY = 65_000;

/** Gives the commit that holds the feature on the base branch. Landing a second time changes nothing. */
export async function land({ git }: Repository, landing: Landing): Promise<{ commit: string }> {
  const { branch, from } = landing;
  const tip = await resolveRef(git, `refs/heads/${branch}`);
  if (!tip)
    throw new Refusal(`The base branch ${branch} is gone. Run \`git branch ${branch} ${from}\`, then land again.`);
  for (const commit of [landing.commit, await signedCopyOf(git, landing.commit)]) {
    if (commit && (await isAncestor(git, commit, tip))) return { commit };
  }
  if (tip !== from) {
    throw new Refusal(`${branch} has moved since the result was verified, so nothing was landed. Land again.`);
  }
  // The base has it all already, as signed copies or from a squashed pull request.
  if ((await treeOf(git, landing.commit)) === (await treeOf(git, tip))) return { commit: tip };

  const holder = await holderOf(git, branch);
  if (holder?.busy) throw new BranchInUse(branch, holder);
  const arrived = holder ? await alreadyThere(git, holder, from, landing.commit) : [];
  const commit = await signIfWanted(git, from, landing.commit);
  // Signing may wait for a passphrase, and the user may switch branch meanwhile.
  if (holder && (await holderOf(git, branch))?.path === holder.path) await fastForward(git, holder, commit, arrived);
  else await moveBranch(git, branch, commit, from);
  return { commit };
}

/**
 * Refuses if uncommitted work is in the way. Gives the uncommitted files that are already as they will be, which is how
 * a landing that was cut short leaves them.
 */
async function alreadyThere(git: Git, checkout: Checkout, from: string, to: string): Promise<string[]> {
  const o = { in: checkout, asUser: true };
  const touched = new Set(pathsOf(await changes(git, from, to)));
  const status = fields(await git.run(["status", "--porcelain", "-z", "--no-renames", "-uall"], o));
  const dirty = status.filter((line) => touched.has(line.slice(3)));
  const paths = dirty.map((line) => line.slice(3));
  const wanted = await blobIds(git, to, paths);
  const inTheWay: string[] = [];
  for (const line of dirty) {
    const path = line.slice(3);
    const found = lstatSync(join(checkout.path, path), { throwIfNoEntry: false });
    const id = found && (found.isFile() ? await git.line(["hash-object", "--", path], o) : "not a file");
    const hasOtherStagedVersion = !/^( .|. |\?\?)/.test(line);
    if (id !== wanted[path] || hasOtherStagedVersion) inTheWay.push(path);
  }
  if (inTheWay.length > 0) throw wouldOverwrite(checkout, inTheWay);
  return paths;
}

function wouldOverwrite(checkout: Checkout, paths: string[]): Refusal {
  return new Refusal(
    `Landing would overwrite uncommitted work in ${checkout.path}: ${listSome(paths, 10)}. Nothing was changed. Commit, stash or move it, then land again.`,
  );
}

async function fastForward(git: Git, checkout: Checkout, commit: string, arrived: string[]): Promise<void> {
  if (arrived.length > 0) {
    const input = records(arrived);
    await git.run(["update-index", "--add", "--remove", "-z", "--stdin"], { in: checkout, asUser: true, input });
  }
  const args = ["merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", commit];
  // Away from the terminal, so that Ctrl-C or a hang-up cannot leave the user's files half updated.
  const env = { ...withoutGitRedirects(git.env), LANGUAGE: "en" };
  const { exit, stderr } = await launch(["git", ...args], { cwd: checkout.path, env });
  if (exit === 0) return;
  // Git also knows of ignored files, and of those marked assume-unchanged.
  const listed = [...stderr.matchAll(/^\t(.+)$/gm)].map(([, path = ""]) => path);
  if (listed.length > 0) throw wouldOverwrite(checkout, listed);
  const failure = gitFailure(args, stderr);
  throw failure instanceof Refusal
    ? failure
    : new Refusal(`Nothing was landed in ${checkout.path}: ${failure.message}`);
}

/** Pushes, and opens a pull request through `gh` unless that branch has an open one. */
export async function openPullRequest({ git }: Repository, landing: Landing): Promise<{ url: string }> {
  const gh = (args: string[], input?: string) =>
    launch(["gh", ...args], { cwd: git.root, env: withoutGitRedirects(git.env), input });
  if ((await gh(["--version"])).exit !== 0) {
    throw new Refusal(
      "A pull request needs GitHub's `gh`. Install it from https://cli.github.com, and run `gh auth login`.",
    );
  }
  const remote = await remoteOf(git, landing.branch);
  const commit = await signIfWanted(git, landing.from, landing.commit);
  const push = ["push", "--", remote, `${commit}:refs/heads/${landing.head}`];
  const pushed = await porcelain(push, { cwd: git.root, env: git.env });
  if (pushed.exit !== 0)
    throw new Refusal(`${landing.head} could not be pushed to ${remote}:\n${pushed.stderr.trim()}`);

  const body = landing.body.length > MAX_BODY ? `${landing.body.slice(0, MAX_BODY)}\n\n(Cut to fit.)` : landing.body;
  const where = [`--base=${landing.branch}`, `--head=${landing.head}`];
  const { exit, stdout, stderr } = await gh(
    ["pr", "create", ...where, `--title=${landing.title}`, "--body-file=-"],
    body,
  );
  const url = exit === 0 ? /^https?:\S+/m.exec(stdout)?.[0] : /already exists:\s*(https?:\S+)/.exec(stderr)?.[1];
  if (url) return { url };
  throw new Refusal(`${landing.head} was pushed to ${remote}, but \`gh\` opened no pull request:\n${stderr.trim()}`);
}

async function remoteOf(git: Git, branch: string): Promise<string> {
  const remotes = (await git.run(["remote"])).split("\n").filter(Boolean);
  const keys = [`branch.${branch}.pushRemote`, "remote.pushDefault", `branch.${branch}.remote`];
  const chosen = await Promise.all(keys.map((key) => git.config(key)));
  const remote = [...chosen, "origin", remotes.length === 1 && remotes[0]].find(
    (name) => name && remotes.includes(name),
  );
  if (remote) return remote;
  throw new Refusal("There is no remote to push to. Run `git remote add origin URL`, or set `remote.pushDefault`.");
}
