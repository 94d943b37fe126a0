// Runs git as the user would at their terminal: with their configuration and hooks, and able to ask for a passphrase.
import { withoutGitRedirects } from "./git.ts";
import type { Finished } from "./launcher.ts";
import type { Env } from "./places.ts";

/** Only for the client. */
export async function porcelain(args: string[], o: { cwd: string; env: Env }): Promise<Finished> {
  const { simpleGit } = await import("simple-git");
  const env = withoutGitRedirects(o.env);
  let finished: Finished | undefined;
  const git = simpleGit({
    baseDir: o.cwd,
    // The environment is the user's own, with their SSH command and their editor.
    allowEnvironment: Object.keys(env),
    unsafe: { allowUnsafeConfigEnvCount: true, allowAbbreviatedOptions: true },
    // By itself simple-git takes a silent exit 1 for success.
    errors(_error, { exitCode, stdOut, stdErr }) {
      finished = { exit: exitCode, stdout: Buffer.concat(stdOut).toString(), stderr: Buffer.concat(stdErr).toString() };
      return undefined;
    },
  });
  await git.env(env).raw(args);
  if (!finished) throw new Error(`git ${args[0]} did not run.`);
  return finished;
}
