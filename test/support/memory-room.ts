// A room in memory, for the screen: it shows what it is given, and records what it is asked.
import type { Command } from "../../state/commands.ts";
import type { Decision } from "../../state/decision.ts";
import { Refusal } from "../../state/refusal.ts";
import type { Run, Ticket } from "../../state/run.ts";
import type { Entry } from "../../state/transcript.ts";
import type { RoomLink, RoomView, Update } from "../../state/view.ts";

const work = () => ({ nodes: {}, rounds: 0, usage: { steps: 0, tokens: 0, usd: 0, ms: 0 }, evidence: [], replies: [] });

export const shownTicket = (id: string, title: string, more: Partial<Ticket> = {}): Ticket => ({
  ...work(),
  id,
  title,
  blockers: [],
  ownership: [],
  verify: [],
  noTests: false,
  status: "open",
  stage: "implementing",
  file: `issues/${id}.md`,
  digest: "",
  ...more,
});

export const shownRun = (id: string, tickets: Ticket[], more: Partial<Run> = {}): Run => ({
  ...work(),
  version: 1,
  id,
  createdAt: 0,
  stage: "implementing",
  specStatus: "approved",
  ticketsApproved: true,
  baseCheck: "passed",
  base: { branch: "main", commit: "4f2a9c1d" },
  branch: `piroom/${id}/integration`,
  head: "4f2a9c1d",
  tickets,
  decisions: [],
  lastDecision: 0,
  warnings: [],
  ...more,
});

export const shownDecision = (id: string, task: string, more: Partial<Decision> = {}): Decision => ({
  id,
  task,
  kind: "acceptance",
  cause: "ticket-work",
  title: `Accept ${task}?`,
  at: 0,
  approve: "accept",
  reject: "request changes",
  needsReason: true,
  ...more,
});

export const shownView = (runs: Run[], more: Partial<RoomView> = {}): RoomView => ({
  pid: 1,
  root: "/home/dev/shop",
  sandbox: "bubblewrap",
  scripted: false,
  jobs: 4,
  rounds: 3,
  problems: [],
  runs: Object.fromEntries(runs.map((run) => [run.id, run])),
  active: runs.map((run) => run.id),
  busy: [],
  live: {},
  servers: [],
  ...more,
});

export interface RoomSetup {
  view: RoomView;
  tails?: Record<string, Entry[]>;
  /** By query type: the answer, or a function of the query. */
  answers?: Record<string, unknown>;
  readOnly?: boolean;
}

export function memoryRoom({ view, tails = {}, answers = {}, readOnly = false }: RoomSetup) {
  let listener = (_: Update) => {};
  let vanish = () => {};
  const room = {
    view,
    sent: [] as Command[],
    /** Set it to have the next command refused. */
    refusal: undefined as string | undefined,
    outcome: {},
    vanish: () => vanish(),
    update(update: Partial<Update>) {
      room.view = update.view ?? room.view;
      listener({ entries: [], events: [], ...update, view: room.view });
    },
    change(feature: string, more: Partial<Run>) {
      const { runs } = room.view;
      room.update({ view: { ...room.view, runs: { ...runs, [feature]: { ...runs[feature], ...more } } } });
    },
    link: {
      readOnly,
      closed: new Promise<void>((resolve) => {
        vanish = resolve;
      }),
      close() {},
      async follow(_, next) {
        listener = next;
        room.update({ tails });
      },
      async send(command) {
        const { refusal } = room;
        room.refusal = undefined;
        if (refusal) throw new Refusal(refusal);
        room.sent.push(command);
        for (const run of command.type === "decide" ? Object.values(room.view.runs) : []) {
          room.change(run.id, { decisions: run.decisions.filter(({ id }) => id !== command.decision) });
        }
        return { message: `Done: ${command.type}.`, ...room.outcome };
      },
      async ask(query) {
        const usual = { recap: [], dossier: { documents: [], evidence: [] }, transcript: tails[query.task] ?? [] };
        const answer = answers[query.type] ?? usual[query.type];
        if (!answer) throw new Refusal(`There is no ${query.type}.`);
        return typeof answer === "function" ? answer(query) : answer;
      },
    } as RoomLink,
  };
  return room;
}
