import fc from "fast-check";
import { expect, test } from "vitest";
import { decide } from "../../state/decide.ts";
import { doing } from "../../state/doing.ts";
import { adoptTickets, approveTickets, newRun, openBranch } from "../../state/feature-moves.ts";
import { hopTicket, ticketOf } from "../../state/move.ts";
import { overlap } from "../../state/ownership.ts";
import { pipelineNodes } from "../../state/pipeline.ts";
import { frontier, mergeable, nextStarts } from "../../state/schedule.ts";
import { applyMove } from "../../state/settle.ts";
import { isAtWork, isSettled } from "../../state/stages.ts";
import { finishBranchMove, propose, sendBack, startTicket } from "../../state/ticket-moves.ts";

const rules = { rounds: 3, nodes: () => pipelineNodes() };
const setback = { cause: "verify", reason: "it fails", feedback: "It fails." };
const apply = (run, change) => applyMove(run, { now: 1, lastDecision: run.lastDecision }, change).run;

function approved(tickets) {
  const stored = tickets.map((fields) => ({
    title: fields.id,
    ownership: [],
    verify: [],
    status: "open",
    digest: "x",
    ...fields,
  }));
  return apply(newRun("cart", { branch: "main", commit: "c" }, "ticket-review", 0), (move) => {
    adoptTickets(move, stored);
    approveTickets(move, rules, stored);
    openBranch(move, "passed", "c");
    finishBranchMove(move);
  });
}

const graphs = fc
  .array(
    fc.record({
      edges: fc.array(fc.nat(), { maxLength: 3 }),
      ownership: fc.subarray(["src/a/**", "src/a/x.ts", "src/b.ts", "docs/**"], { maxLength: 2 }),
      status: fc.constantFrom("open", "open", "open", "open", "open", "done", "wontfix", "ready-for-human"),
    }),
    { minLength: 1, maxLength: 12 },
  )
  .map((rows) =>
    rows
      .map(({ edges, ...rest }, index) => ({
        id: `t${index}`,
        blockers: index ? [...new Set(edges.map((edge) => `t${edge % index}`))] : [],
        ...rest,
      }))
      .reverse(),
  );

/** Everything that could happen next, other than a start. */
function possibilities(run, running, luck) {
  const work = [...running].map((id) => (move) => {
    const ticket = ticketOf(move.run, id);
    if (ticket.stage === "implementing") hopTicket(move, ticket, "verifying");
    else if (luck % 3 === 0) sendBack(move, ticket, rules, setback);
    else if (ticket.stage === "verifying") hopTicket(move, ticket, "reviewing");
    else propose(move, ticket, "tree");
  });
  const merges = mergeable(run).map(({ id }) => (move) => {
    if (luck % 4 === 0) return sendBack(move, ticketOf(move.run, id), rules, { ...setback, cause: "conflict" });
    move.run.moving = { from: "c", to: "c", tickets: [{ id, commit: "c" }] };
    finishBranchMove(move);
  });
  const decisions = run.decisions.map(({ id, options }) => (move) => {
    const verb = options ? "answer" : luck % 5 === 0 ? "reject" : "approve";
    decide(move, rules, id, { verb, text: options?.[luck % 3] ?? "No." });
  });
  return [...work, ...merges, ...decisions];
}

test("over random graphs and outcomes, no ticket starts too early and the scheduler never stalls", () => {
  const lucks = fc.array(fc.nat(1000), { minLength: 20, maxLength: 150 });
  fc.assert(
    fc.property(graphs, fc.integer({ min: 1, max: 4 }), lucks, (tickets, jobs, luck) => {
      let run = approved(tickets);
      const running = new Set();
      // Once its luck is used up, everything goes well, and the feature must come to its end.
      for (let turn = 0; !run.tickets.every(isSettled); turn++) {
        expect(turn).toBeLessThan(luck.length + 12 * 8);
        for (const { id, stage, blockers, ownership } of nextStarts(run, running, jobs, [])) {
          expect(blockers.filter((blocker) => ticketOf(run, blocker).stage !== "accepted")).toEqual([]);
          expect([...running].flatMap((other) => overlap(ticketOf(run, other).ownership, ownership))).toEqual([]);
          if (stage === "ready") run = apply(run, (move) => startTicket(move, ticketOf(move.run, id)));
          running.add(id);
        }
        expect(running.size).toBeLessThanOrEqual(jobs);
        const idle = frontier(run).filter(({ ownership }) => ownership.length === 0);
        if (running.size < jobs) expect(idle).toEqual([]);
        const next = possibilities(run, running, luck[turn] ?? 1);
        expect(next).not.toEqual([]);
        if (run.stage === "blocked") expect([running.size, mergeable(run).length]).toEqual([0, 0]);
        run = apply(run, next[(luck[turn + 1] ?? 0) % next.length]);
        for (const id of running) if (!isAtWork(ticketOf(run, id))) running.delete(id);
      }
      expect(run.stage).toBe("reviewing");
    }),
    { seed: 7, numRuns: 200 },
  );
});

test("the longest remaining path starts first", () => {
  const run = approved([
    { id: "a", blockers: [] },
    { id: "b", blockers: [] },
    { id: "c", blockers: ["b"] },
  ]);
  expect(nextStarts(run, new Set(), 1, []).map(({ id }) => id)).toEqual(["b"]);
});

test("a job is kept for a ticket that waits only for a merge, if its path is the longer one", () => {
  const whileMerging = (...rest) =>
    apply(approved([{ id: "a", blockers: [] }, { id: "short", blockers: [] }, ...rest]), (move) => {
      const ticket = ticketOf(move.run, "a");
      startTicket(move, ticket);
      for (const stage of ["verifying", "reviewing", "proposed", "merging"]) hopTicket(move, ticket, stage);
    });
  const starts = (run, jobs) => nextStarts(run, new Set(), jobs, []).map(({ id }) => id);
  const [b, c] = [
    { id: "b", blockers: ["a"] },
    { id: "c", blockers: ["b"] },
  ];
  expect([starts(whileMerging(b, c), 1), starts(whileMerging(b, c), 2)]).toEqual([[], ["short"]]);
  expect(starts(whileMerging(b), 1)).toEqual(["short"]);
});

test("a ticket that shares only a module with a live one waits, and says so", () => {
  const tickets = ["a", "b"].map((id) => ({ id, blockers: [], ownership: [`cart/src/${id}.java`] }));
  const run = apply(approved(tickets), (move) => startTicket(move, ticketOf(move.run, "a")));
  const units = ["cart"];
  expect(nextStarts(run, new Set(["a"]), 4, units)).toEqual([]);
  const situation = { runs: { cart: run }, live: {}, active: ["cart"], jobs: 4, units };
  expect(doing(situation, "cart/b", 0)).toBe("shares files with a");
});
