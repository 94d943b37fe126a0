// `piroom` with no command: opens the room's screen.

import { Refusal } from "../../state/refusal.ts";
import { connect } from "../room/client.ts";
import { checkoutOf } from "../workspace/locate.ts";
import { type Env, piAgentDir } from "../workspace/places.ts";
import { type Common, print } from "./output.ts";

export async function open(options: Common & { watch?: boolean }): Promise<void> {
  if ((await openIn(options, process.env)) === "gone")
    print("The room has stopped. All work is kept; `piroom` opens it again.");
}

export async function openIn({ dir, watch }: Common & { watch?: boolean }, env: Env): Promise<"detached" | "gone"> {
  const { root } = checkoutOf(dir, env);
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    throw new Refusal("The screen needs a terminal. Without one, use `piroom status`, `piroom inbox` or `piroom run`.");
  }
  // The room starts while the screen loads.
  const [link, { openScreen }, { readSettings }] = await Promise.all([
    connect(dir, { readOnly: watch, env }),
    import("./screen.ts"),
    import("../store/settings-file.ts"),
  ]);
  async function land(feature: string, pr: boolean) {
    const { landFeature } = await import("./land.ts");
    return (await landFeature(link, dir, feature, pr, env)).message;
  }
  try {
    const { keys, mouse } = readSettings(root, piAgentDir(env));
    return await openScreen(link, { land }, { keys, mouse, env });
  } finally {
    link.close();
  }
}
