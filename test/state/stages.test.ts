import { expect, test } from "vitest";
import { newRun } from "../../state/feature-moves.ts";
import { hopFeature } from "../../state/move.ts";
import { FEATURE_STAGES } from "../../state/run.ts";

function hops(stage, blockedFrom) {
  return FEATURE_STAGES.filter((to) => {
    const run = { ...newRun("cart", { branch: "main", commit: "c" }, "researching", 0), stage, blockedFrom };
    try {
      hopFeature({ run, now: 0, lastDecision: 0, events: [] }, to);
    } catch (error) {
      expect([error.message, run.stage]).toEqual([`cart is at ${stage}, and cannot go from there to ${to}.`, stage]);
    }
    return run.stage !== stage;
  }).join(" ");
}

test("of every pair of stages, only these hops are taken", () => {
  expect(Object.fromEntries(FEATURE_STAGES.slice(0, -1).map((stage) => [stage, hops(stage)]))).toEqual({
    researching: "grilling blocked",
    grilling: "spec-review blocked",
    "spec-review": "ticket-review blocked",
    "ticket-review": "spec-review ready blocked",
    ready: "implementing blocked",
    implementing: "reviewing blocked",
    reviewing: "implementing accepted blocked",
    accepted: "implementing",
  });
});

test("a blocked feature never comes back further on than it was", () => {
  for (const [index, from] of FEATURE_STAGES.slice(0, -2).entries()) {
    expect(hops("blocked", from)).toBe(FEATURE_STAGES.slice(0, index + 1).join(" "));
  }
});
