// Starts short programs from a few small, long-lived shells.
// Node forks itself to start a program, which blocks its event loop for longer the larger it is; `sh` does not.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import type { Socket } from "node:net";
import pLimit from "p-limit";
import { Refusal } from "../../state/refusal.ts";
import type { Env } from "./places.ts";
import { ownMark } from "./process-table.ts";

export interface Finished {
  exit: number;
  stdout: string;
  stderr: string;
}

const MAX_OUTPUT_MB = 128;
const atOnce = pLimit(12);
const idle = new Set<Launcher>();

/** `text` as one word of a shell command. */
export function quote(text: string): string {
  if (text.includes("\0")) throw new Refusal("A command or a path cannot hold a NUL character.");
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** Runs a program to its end, with no terminal. If this process dies first, the program still finishes. */
export async function launch(argv: string[], o: { cwd: string; env: Env; input?: string }): Promise<Finished> {
  const variables = Object.entries(o.env).flatMap(([name, value]) =>
    value !== undefined && /^[A-Za-z]\w*$/.test(name) && !SHELL_OWN.test(name) ? [quote(`${name}=${value}`)] : [],
  );
  const program = `(cd ${quote(o.cwd)} && export ${ownMark()}=launcher ${variables.join(" ")} && exec ${argv.map(quote).join(" ")})`;
  const line = o.input === undefined ? `${program} </dev/null` : `${printing(o.input)} | ${program}`;
  return atOnce(() => {
    const [launcher = new Launcher()] = idle;
    return launcher.run(line);
  });
}

/** Variables that a shell sets itself, or refuses to have set. */
const SHELL_OWN = /^(BASH\w*|SHELLOPTS|E?UID|PPID|PWD|OLDPWD|OPTIND)$/;

function printing(input: string): string {
  const records = input.split("\0").map(quote);
  const rest = `printf %s ${records.pop()}`;
  return records.length > 0 ? `{ printf '%s\\000' ${records.join(" ")}; ${rest}; }` : rest;
}

class Launcher {
  private readonly end = randomBytes(12).toString("hex");
  private readonly child: ChildProcessWithoutNullStreams;
  private fail: (error: Error) => void = () => {};

  constructor() {
    this.child = spawn("/bin/sh", [], { cwd: "/", env: { [ownMark()]: "launcher" }, detached: true });
    const gone = (error: Error) => {
      idle.delete(this);
      this.fail(error);
    };
    this.child.on("error", gone).on("exit", () => gone(new Error("The shell that starts git was ended.")));
    this.child.stdin.on("error", gone);
  }

  async run(line: string): Promise<Finished> {
    idle.delete(this);
    this.keepNodeAlive("ref");
    const [stdout, stderr] = await new Promise<[string, string]>((resolve, reject) => {
      this.fail = reject;
      Promise.all([this.read(this.child.stdout), this.read(this.child.stderr)]).then(resolve);
      this.child.stdin.write(`${line}; printf '%03d${this.end}' $?; printf ${this.end} >&2\n`);
    });
    this.keepNodeAlive("unref");
    idle.add(this);
    return { exit: Number(stdout.slice(-3)), stdout: stdout.slice(0, -3), stderr };
  }

  /** What the stream carries up to the end mark. */
  private read(stream: NodeJS.ReadableStream): Promise<string> {
    const chunks: Buffer[] = [];
    let size = 0;
    let tail = "";
    return new Promise((resolve) => {
      const take = (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        tail = (tail + chunk.toString("latin1", Math.max(0, chunk.length - this.end.length))).slice(-this.end.length);
        if (tail === this.end) {
          stream.off("data", take);
          resolve(Buffer.concat(chunks).toString("utf8", 0, size - this.end.length));
        } else if (size > MAX_OUTPUT_MB * 2 ** 20) {
          this.fail(new Refusal(`Git printed more than the limit of ${MAX_OUTPUT_MB} MB. Ignore generated files.`));
          this.child.stdin.end();
          this.child.stdout.destroy();
          this.child.stderr.destroy();
        }
      };
      stream.on("data", take);
    });
  }

  private keepNodeAlive(how: "ref" | "unref"): void {
    this.child[how]();
    for (const stream of this.child.stdio) (stream as Socket)[how]();
  }
}
