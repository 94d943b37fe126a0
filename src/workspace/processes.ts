// Every process that a room starts for agents and checks, and those that a dead room left.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { socketsDir } from "./places.ts";
import { freeStalePorts } from "./ports.ts";
import { endMarked, identify, ownMark } from "./process-table.ts";
import { type Shell, type ShellOptions, SupervisedShell } from "./shell.ts";
import { namesIn, readIfThere } from "./small-files.ts";

let shellsMade = 0;

const shellsDir = () => join(socketsDir(), "shells");

export class Processes {
  private readonly shells = new Set<Shell>();
  private entry?: Promise<void>;

  /** The ledger has one file for each room that has not cleaned up, named by the mark that its processes carry. */
  constructor(private readonly ledgerDir: string) {}

  /** Ends what dead rooms left, and nothing else. Gives how many processes that was. Call it before any other work. */
  async endLeftovers(): Promise<number> {
    await this.record();
    let ended = 0;
    for (const mark of namesIn(this.ledgerDir).filter((name) => /^PIROOM_MARK_\w{16}$/.test(name))) {
      const room = readIfThere(join(this.ledgerDir, mark));
      if (room && room === (await identify(Number.parseInt(room, 10)))) continue;
      ended += await endMarked(`${mark}=`, "session");
      for (const name of namesIn(shellsDir()).filter((name) => name.startsWith(mark))) {
        rmSync(join(shellsDir(), name), { recursive: true, force: true });
      }
      freeStalePorts();
      rmSync(join(this.ledgerDir, mark), { force: true });
    }
    return ended;
  }

  /** It starts nothing until its first command. */
  shell(o: ShellOptions): Shell {
    const shell: Shell = new SupervisedShell(o, {
      dir: join(shellsDir(), `${ownMark()}-${++shellsMade}`),
      recorded: () => this.record(),
      onClosed: () => this.shells.delete(shell),
    });
    this.shells.add(shell);
    return shell;
  }

  async endAll(): Promise<void> {
    while (this.shells.size > 0) await Promise.all([...this.shells].map((shell) => shell.close()));
    this.entry = undefined;
    rmSync(join(this.ledgerDir, ownMark()), { force: true });
  }

  private record(): Promise<void> {
    this.entry ??= identify(process.pid)
      .then((room = "") => {
        mkdirSync(this.ledgerDir, { recursive: true });
        writeFileSync(join(this.ledgerDir, ownMark()), room);
      })
      .catch((error) => {
        this.entry = undefined;
        throw error;
      });
    return this.entry;
  }
}
