// Keeps the ledger in a plain Pi: what its tools and commands change, and which checks cover that.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import type { ExtensionAPI, ToolCallEvent, ToolResultEvent } from "@mariozechner/pi-coding-agent";
import type { RoomEvent } from "../../state/events.ts";
import { Ledger } from "../models/discipline.ts";
import { fileWritten, NOTED, type Noted } from "./plain-pi-events.ts";

export class PlainLedger {
  readonly ledger = new Ledger();
  /** By call: how many changes there had been when a check began, or how the files stood before another command. */
  readonly #before = new Map<string, number | Map<string, string>>();
  #changes = 0;

  /** `past` is the session so far. */
  constructor(
    private readonly pi: ExtensionAPI,
    private readonly cwd: string,
    private readonly isCheck: (command: string) => boolean,
    past: Iterable<RoomEvent>,
  ) {
    for (const { type, payload } of past) {
      if (type === "file.change") this.ledger.changed([payload.path]);
      if (type === "gate") this.ledger.checked(payload.ok);
    }
  }

  async beforeTool({ toolCallId, toolName, input }: ToolCallEvent): Promise<void> {
    if (toolName !== "bash") return;
    this.#before.set(toolCallId, this.isCheck(String(input.command)) ? this.#changes : await this.#dirtyFiles());
  }

  /** What to add to the result. Kept there, it reaches the next request and leaves the prompt cache intact. */
  async afterTool({ toolCallId, toolName, input, isError }: ToolResultEvent): Promise<string | undefined> {
    const before = this.#before.get(toolCallId);
    this.#before.delete(toolCallId);
    if (typeof before === "number") {
      // One reply's tools run together, and a check says nothing of what changed while it ran.
      const covers = before === this.#changes;
      this.ledger.checked(!isError && covers);
      if (!covers) this.pi.appendEntry<Noted>(NOTED, { overtaken: toolCallId });
      return this.ledger.note();
    }
    const written = isError ? undefined : fileWritten(toolName, input, this.cwd);
    const changed = written ? [written] : [];
    if (before) {
      for (const [file, stamp] of await this.#dirtyFiles()) if (before.get(file) !== stamp) changed.push(file);
      if (changed.length > 0) this.pi.appendEntry<Noted>(NOTED, { changed });
    }
    if (changed.length === 0) return undefined;
    this.#changes++;
    this.ledger.changed(changed);
    return this.ledger.reminder() ?? this.ledger.note();
  }

  /** Files that differ from git's index, each with its size and time. Outside a repository there are none. */
  async #dirtyFiles(): Promise<Map<string, string>> {
    const args = ["ls-files", "-z", "--modified", "--others", "--exclude-standard"];
    const { stdout } = await this.pi.exec("git", args, { cwd: this.cwd });
    const stampOf = (file: string) => {
      try {
        const { size, mtimeMs } = lstatSync(join(this.cwd, file));
        return `${size} ${mtimeMs}`;
      } catch {
        return "gone";
      }
    };
    return new Map(stdout.split("\0").flatMap((file) => (file ? [[file, stampOf(file)]] : [])));
  }
}
