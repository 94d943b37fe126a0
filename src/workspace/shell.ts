// Runs the commands of one session or one check: confined, timed, and with their output bounded.

import { mkdirSync, rmSync, statSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { LONGEST_TIMER_MS } from "../../state/amounts.ts";
import { Refusal } from "../../state/refusal.ts";
import { claimPorts, type Ports } from "./ports.ts";
import { sandboxKind, sandboxPrefix } from "./sandbox.ts";
import { type Confinement, sandboxRules } from "./sandbox-rules.ts";
import { lfsEnv, shellEnv } from "./shell-env.ts";
import { Supervisor } from "./supervisor.ts";

export interface RunOptions {
  timeoutMs: number;
  signal?: AbortSignal;
  onOutput?(text: string): void;
}

export interface Ran {
  /** Null when it was ended: by its timeout, by the signal, or with its shell. */
  exit: number | null;
  timedOut: boolean;
  ms: number;
  /** Standard output and error, in order. A long one keeps its start and its end. */
  output: string;
}

export interface Shell {
  /** Resolves when the command itself ends. What it left in the background goes on until `close`. */
  run(command: string, o: RunOptions): Promise<Ran>;
  /** Ends all that it ever started, and frees its ports. */
  close(): Promise<void>;
}

export interface ShellOptions extends Confinement {
  owner: string;
}

/** Linux takes no longer argument than 128 KB. */
const MAX_COMMAND_KB = 120;
const HEAD = 256 * 1024;
const TAIL = 768 * 1024;

const SANDBOX_NOTE =
  "\n[piroom: commands run in a sandbox, where only the worktree, the temp folder and build caches can be written. Git can only read: piroom commits, and `git show HEAD:FILE > FILE` restores a file. A person can allow another folder with `sandbox.writable` in .pi/piroom.yaml.]\n";

interface Started {
  supervisor: Supervisor;
  sandboxed: boolean;
  inode?: number;
}

export class SupervisedShell implements Shell {
  private current: Promise<Started | undefined> = Promise.resolve(undefined);
  private readonly supervisors: Supervisor[] = [];
  private ports?: Ports;
  private closing?: Promise<void>;

  constructor(
    private readonly o: ShellOptions,
    /** `dir` is a folder of its own. Nothing starts before `recorded`, so a later room can find all that did. */
    private readonly life: { dir: string; recorded(): Promise<void>; onClosed(): void },
  ) {}

  async run(command: string, { timeoutMs, signal, onOutput }: RunOptions): Promise<Ran> {
    if (Buffer.byteLength(command) > MAX_COMMAND_KB * 1024) {
      throw new Refusal(`The command is longer than the limit of ${MAX_COMMAND_KB} KB. Put it in a file and run that.`);
    }
    const started = signal?.aborted ? undefined : await this.started();
    if (!started || signal?.aborted || this.closing) return { exit: null, timedOut: false, ms: 0, output: "" };

    const began = performance.now();
    const decoder = new StringDecoder("utf8");
    const output = new BoundedText();
    const add = (text: string) => {
      output.add(text);
      if (text) onOutput?.(text);
    };
    const job = started.supervisor.start(command, (bytes) => add(decoder.write(bytes)));
    let killed: Promise<void> | undefined;
    let timedOut = false;
    const kill = () => {
      killed ??= job.kill();
    };
    const expire = () => {
      timedOut = !killed;
      kill();
    };
    const timer = setTimeout(expire, Math.min(timeoutMs, LONGEST_TIMER_MS));
    signal?.addEventListener("abort", kill);
    const exit = await job.exit.finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", kill);
    });
    await killed;
    add(decoder.end());
    if (exit && started.sandboxed && /Read-only file system|EROFS/i.test(output.text())) add(SANDBOX_NOTE);
    const ms = Math.round(performance.now() - began);
    return { exit: killed || this.closing ? null : exit, timedOut, ms, output: output.text() };
  }

  close(): Promise<void> {
    this.closing ??= (async () => {
      await this.current;
      await Promise.all(this.supervisors.map((supervisor) => supervisor.close()));
      this.ports?.free();
      rmSync(this.life.dir, { recursive: true, force: true });
      this.life.onClosed();
    })();
    return this.closing;
  }

  /** Starts the supervisor on first use; again if a command killed it, or if the worktree it had mounted was made anew. */
  private started(): Promise<Started | undefined> {
    const next = this.current.then(async (last) => {
      if (this.closing) return undefined;
      const inode = statSync(this.o.cwd, { throwIfNoEntry: false })?.ino;
      return last?.supervisor.alive && last.inode === inode ? last : { ...(await this.start()), inode };
    });
    this.current = next.catch(() => undefined);
    return next;
  }

  private async start(): Promise<Started> {
    const { cwd, env, settings, repo, owner } = this.o;
    const { dir } = this.life;
    const [kind] = await Promise.all([sandboxKind(settings), this.life.recorded()]);
    mkdirSync(dir, { recursive: true });
    this.ports ??= claimPorts(`${repo.commonDir} ${owner}`);
    const supervisor = new Supervisor({
      prefix: kind === "none" ? [] : await sandboxPrefix(sandboxRules(this.o, dir)),
      env: {
        ...shellEnv(env, settings.pass_env, this.ports),
        ...(kind !== "none" && lfsEnv(env, repo.commonDir, dir)),
      },
      isInit: kind === "bubblewrap",
      cwd,
      dir,
    });
    this.supervisors.push(supervisor);
    await supervisor.ready;
    return { supervisor, sandboxed: kind !== "none" };
  }
}

class BoundedText {
  private head = "";
  private tail = "";
  private length = 0;

  add(text: string): void {
    const room = HEAD - this.head.length;
    this.length += text.length;
    this.head += text.slice(0, room);
    this.tail += text.slice(room);
    if (this.tail.length > 2 * TAIL) this.tail = this.tail.slice(-TAIL);
  }

  text(): string {
    const left = this.length - HEAD - TAIL;
    return left > 0 ? `${this.head}\n[${left} characters left out]\n${this.tail.slice(-TAIL)}` : this.head + this.tail;
  }
}
