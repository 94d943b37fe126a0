// Signs a feature's commits as they leave piroom, where the user's git signs.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Refusal } from "../../state/refusal.ts";
import type { Git } from "./git.ts";
import { porcelain } from "./porcelain.ts";
import { keep, privateRef, resolveRef } from "./refs.ts";
import { identity, readCommit } from "./trees.ts";

/** A signature differs each time it is made, so each signed copy is kept, and a second attempt gives the same commits. */
const copyRef = (commit: string) => privateRef(`signed/${commit}`);

export function signedCopyOf(git: Git, commit: string): Promise<string | undefined> {
  return resolveRef(git, copyRef(commit));
}

/** `commit`, or where the user signs, a copy of it with the same tree in which every commit after `from` is signed. */
export async function signIfWanted(git: Git, from: string, commit: string): Promise<string> {
  if ((await git.config("commit.gpgsign", "bool")) !== "true") return commit;
  const commits = await git.run(["rev-list", "--reverse", "--topo-order", commit, `^${from}`, "--"]);
  const copies = new Map<string, string>();
  for (const original of commits.split("\n").filter(Boolean)) {
    copies.set(original, (await signedCopyOf(git, original)) ?? (await sign(git, original, copies)));
  }
  return copies.get(commit) ?? commit;
}

async function sign(git: Git, original: string, copies: Map<string, string>): Promise<string> {
  const { tree, parents, author, message } = await readCommit(git, original);
  const env = {
    ...git.env,
    ...(await identity(git)),
    GIT_AUTHOR_NAME: author.name,
    GIT_AUTHOR_EMAIL: author.email,
    GIT_AUTHOR_DATE: author.date,
  };
  const dir = mkdtempSync(join(tmpdir(), "piroom-message-"));
  try {
    writeFileSync(join(dir, "message"), message);
    const ancestry = parents.flatMap((parent) => ["-p", copies.get(parent) ?? parent]);
    const args = ["commit-tree", "-S", "-F", join(dir, "message"), ...ancestry, tree];
    const { exit, stdout, stderr } = await porcelain(args, { cwd: git.root, env });
    if (exit !== 0) {
      throw new Refusal(
        `Your git signs commits (commit.gpgsign), and signing failed, so nothing was landed. Check that \`git commit -S\` works in this terminal, then land again. Git said: ${stderr.trim()}`,
      );
    }
    await keep(git, copyRef(original), stdout.trim());
    return stdout.trim();
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
