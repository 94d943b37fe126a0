// Verifies the merge that is likely to come next, while a person reads or an earlier merge is verified.
// It decides and stores nothing: the merge queue finds the check passed, or joins it.
import { ticketOf } from "../../state/move.ts";
import type { Run, Ticket } from "../../state/run.ts";
import { mergeable } from "../../state/schedule.ts";
import { splitTask } from "../../state/task.ts";
import type { Feature } from "./feature.ts";
import { checksFor, mergeOnto } from "./merge-queue.ts";

/** By then a quick merge is over, and acceptances that came together have all arrived. */
const DELAY_MS = 250;

/** All that is accepted, or else the work at the top of the inbox. */
function likelyNext(run: Run): Ticket[] {
  const accepted = mergeable(run);
  if (accepted.length > 0 || run.paused) return accepted;
  const id = splitTask(run.decisions.find(({ cause }) => cause === "ticket-work")?.task ?? run.id).ticket;
  return id === undefined ? [] : [ticketOf(run, id)].filter(({ base, paused }) => base !== run.head && !paused);
}

const nameOf = (run: Run, tickets: Ticket[]) => [run.head, ...tickets.map(({ proposal }) => proposal?.commit)].join();

export class MergeAhead {
  /** The merge that was last looked at, so that one that fails is not tried again. */
  private tried: string | undefined;
  private check: { what: string; stopper: AbortController; ended: Promise<void> } | undefined;
  private timer: NodeJS.Timeout | undefined;
  private looking: Promise<void> = Promise.resolve();

  constructor(
    private readonly feature: Feature,
    private readonly isActive: () => boolean,
  ) {}

  /** Call it whenever the run has changed. */
  steer(): void {
    if (this.wanted().length === 0) this.stop();
    else this.timer ??= setTimeout(() => this.lookInTurn(), DELAY_MS);
  }

  async close(): Promise<void> {
    this.stop();
    await this.looking;
    await this.check?.ended;
  }

  private wanted(): Ticket[] {
    return this.isActive() ? likelyNext(this.feature.run) : [];
  }

  private stop(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.check?.stopper.abort();
  }

  private lookInTurn(): void {
    this.timer = undefined;
    // Whatever fails here fails in the merge queue too, which says so.
    this.looking = this.looking.then(() => this.look()).catch(() => {});
  }

  private async look(): Promise<void> {
    const { run, services } = this.feature;
    const tickets = this.wanted();
    const name = nameOf(run, tickets);
    // One accepted ticket is the merge queue's own work already.
    if (tickets.length === 0 || mergeable(run).length === 1 || name === this.tried) return;
    const { tree, merged } = await this.mergeAll(run.head, tickets);
    const extra = checksFor(run, merged);
    const what = JSON.stringify([tree, extra.toSorted()]);
    if (this.check?.what !== what) {
      this.check?.stopper.abort();
      await this.check?.ended;
    }
    if (this.wanted().length === 0) return;
    this.tried = name;
    if (this.check || merged.length === 0) return;
    const stopper = new AbortController();
    const ended = services.checks.verifyAhead({ tree, base: run.head, extra }, stopper.signal).then((finished) => {
      this.check = undefined;
      if (!finished) this.tried = undefined;
    });
    this.check = { what, stopper, ended };
  }

  /** As the merge queue does, it leaves out those that conflict. */
  private async mergeAll(head: string, tickets: Ticket[]): Promise<{ tree: string; merged: Ticket[] }> {
    let tree = head;
    const merged: Ticket[] = [];
    for (const ticket of tickets) {
      const result = await mergeOnto(this.feature, tree, ticket);
      if (result.conflicts.length > 0) continue;
      tree = result.tree;
      merged.push(ticket);
    }
    return { tree, merged };
  }
}
