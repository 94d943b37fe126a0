// `land`. The room verifies the result; the push, the signing and the move of the user's branch happen here.

import type { RoomLink } from "../../state/view.ts";
import { land, openPullRequest } from "../workspace/landing.ts";
import { checkoutOf } from "../workspace/locate.ts";
import type { Env } from "../workspace/places.ts";
import { Repository } from "../workspace/repository.ts";

export async function landFeature(link: RoomLink, dir: string, feature: string, pr: boolean, env: Env = process.env) {
  const [repo, landing] = await Promise.all([
    Repository.open(checkoutOf(dir, env).root, env),
    link.send({ type: "prepare-landing", feature, pr }),
  ]);
  const result = pr ? { commit: landing.commit, ...(await openPullRequest(repo, landing)) } : await land(repo, landing);
  const { message } = await link.send({ type: "landed", feature, ...result });
  return { message, ...result };
}
