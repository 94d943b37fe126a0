// Runs the user's `notify` command.
import type { Env } from "./places.ts";

/** The event goes on stdin, so that nothing in it is ever read as shell. Resolves to what went wrong, if anything. */
export async function runNotify(command: string, input: string, cwd: string, env: Env): Promise<string | undefined> {
  const { execa } = await import("execa");
  const options = { cwd, env, extendEnv: false, input, timeout: 10_000, reject: false, stdout: "ignore" } as const;
  const { failed, shortMessage, stderr } = await execa("sh", ["-c", command], options);
  return failed ? `${shortMessage} ${stderr.slice(-300)}`.trim() : undefined;
}
