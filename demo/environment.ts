// Keeps the demo away from the user's own Pi settings and worktrees.
import { dirname, join } from "node:path";

/** `root` is the demo's repository; all else that the demo stores lies beside it. */
export function demoEnv(root: string): Record<string, string | undefined> {
  const outer = Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_"));
  const dir = dirname(root);
  return {
    ...Object.fromEntries(outer),
    PI_CODING_AGENT_DIR: join(dir, "pi"),
    XDG_DATA_HOME: join(dir, "data"),
    PIROOM_PI: "built-in",
  };
}
