// The programs that the screen hands its terminal to: a shell, an editor, Pi, the demo.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../../state/refusal.ts";
import { type Env, packageRoot } from "../workspace/places.ts";

/** Gives the exit code. Ctrl-C and Ctrl-\ are the program's while it runs. */
export async function runProgram([command = "", ...args]: string[], env: Env, cwd?: string): Promise<number | null> {
  if (cwd !== undefined && !existsSync(cwd))
    throw new Refusal(`${cwd} is gone. It is made again when its task goes on.`);
  const ignore = () => {};
  process.on("SIGINT", ignore).on("SIGQUIT", ignore);
  try {
    const [code] = await once(spawn(command, args, { cwd, env, stdio: "inherit" }), "exit");
    return code;
  } catch (error) {
    throw new Refusal(`${command} could not be started: ${messageOf(error)}`);
  } finally {
    process.off("SIGINT", ignore).off("SIGQUIT", ignore);
  }
}

export async function runShell(env: Env, cwd: string): Promise<void> {
  await runProgram([env.SHELL || "sh"], env, cwd);
}

export async function runDemo(env: Env): Promise<void> {
  const code = await runProgram([process.execPath, join(packageRoot(), "dist", "piroom.cjs"), "demo"], env);
  if (code !== 0) throw new Refusal("The demo did not end well. `piroom demo`, in a shell, says why.");
}

export async function runEditor(env: Env, file: string): Promise<void> {
  const editor = env.VISUAL || env.EDITOR || "vi";
  // As with git, the setting is a shell command (`code --wait`), and the file is only ever its argument.
  const code = await runProgram(["sh", "-c", `${editor} "$1"`, "sh", file], env);
  if (code !== 0)
    throw new Refusal(`The editor "${editor}" ended with exit code ${code}. Set $EDITOR to one that works.`);
}

/** Stops this job as Ctrl-Z would, and resolves when it goes on: at once, where no shell could bring it back. */
export async function stopJob(): Promise<void> {
  process.kill(0, "SIGTSTP");
  await new Promise((resume) => setTimeout(resume, 20));
}
