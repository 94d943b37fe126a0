// Keeps under a ref whatever only a worktree holds, before that is overwritten or removed.
import type { Git } from "./git.ts";
import { Draft } from "./indexes.ts";
import { resolveRef, setAside } from "./refs.ts";
import { editedSubmodules } from "./submodules.ts";
import { isAncestor, treeOf } from "./trees.ts";
import type { Site } from "./worktree-link.ts";
import { notesOf } from "./worktree-notes.ts";

/** The branch's tip, and the commits at it or at HEAD that piroom did not put there. */
export async function commitsOf(git: Git, site: Site): Promise<{ tip?: string; foreign: string[] }> {
  const { branch, commit } = notesOf(site);
  const [tip, head] = await Promise.all([
    branch && resolveRef(git, `refs/heads/${branch}`),
    git.attempt(["rev-parse", "-q", "--verify", "HEAD^{commit}"], { in: site }),
  ]);
  return { tip, foreign: [tip ?? "", head.stdout.trim()].filter((id) => id && id !== commit) };
}

export function submodulesEditedIn(git: Git, site: Site): Promise<string[]> {
  return editedSubmodules(git, site, Object.keys(notesOf(site).submodules));
}

/** Gives the ref, or nothing when nothing would be lost. `next` is where the branch is about to go. */
export function saveWork(git: Git, site: Site, why: string, next?: string): Promise<string | undefined> {
  return Draft.use(git, site, async (draft) => {
    const notes = notesOf(site);
    await draft.startFrom("piroom-placed", notes.commit);
    let [tree, { tip, foreign }] = await Promise.all([draft.capture(notes.included), commitsOf(git, site)]);
    const edited = await submodulesEditedIn(git, site);
    if (edited.length > 0) {
      await draft.openUp(edited);
      tree = await draft.capture(notes.included);
    }
    const leavesTip = tip && next && tip !== next && !(await isAncestor(git, tip, next));
    // A detached worktree's content came from its caller, who still has it.
    const known = notes.branch ? tip && (await treeOf(git, tip)) : notes.tree;
    if (tree === known && foreign.length === 0 && !leavesTip) return undefined;
    return setAside(git, site.name, { tree, commits: [...(tip ? [tip] : []), ...foreign], why });
  });
}
