// `piroom` with no command: opens the room's screen.
import { Refusal } from "../../state/refusal.ts";
import { checkoutOf, connect } from "../room/client.ts";
import { type Env, piAgentDir } from "../workspace/places.ts";
import type { Common } from "./output.ts";

export async function open({ dir, watch }: Common & { watch?: boolean }, env: Env = process.env): Promise<void> {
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
    await openScreen(link, { land }, { keys, mouse });
  } finally {
    link.close();
  }
}
