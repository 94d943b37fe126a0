// The person of the chaos run.
import { join } from "node:path";
import { expect } from "vitest";
import { ANSWER, EFFECTS, SPEC_CHANGE, TICKET_CHANGE } from "./chaos-story.ts";

/** Decides by what each decision shows. Fails on one that no undisturbed run raises, or that was settled before. */
export function personFor({ repo, runDir }, count, random) {
  const wanted = Object.fromEntries(EFFECTS.map((effect) => [effect, 1]));
  const rulings = new Map();
  const settled = new Set();

  function ruleOnCommand({ id, subject }) {
    const effect = EFFECTS.find((name) => subject.includes(`echo ${name} `));
    expect(effect, `asked about ${subject}`).toBeDefined();
    // Now and then they have a command run again that had in fact done its work.
    if (!rulings.has(id) && count(effect) === wanted[effect] && random() < 0.3) wanted[effect] += 1;
    if (!rulings.has(id)) rulings.set(id, count(effect) < wanted[effect] ? "approve" : "reject");
    return { verb: rulings.get(id) };
  }

  function wordOn(decision) {
    const { cause, task, subject, title, body } = decision;
    if (cause === "interrupted-command") return ruleOnCommand(decision);
    if (cause === "question") return { verb: "answer", text: ANSWER };
    if (cause === "spec" && !repo.read(join(runDir, "spec.md")).includes(SPEC_CHANGE))
      return { verb: "reject", text: SPEC_CHANGE };
    if (cause === "ticket-work" && task === "cart/03" && !repo.git("ls-tree", subject, "HELP.md"))
      return { verb: "reject", text: TICKET_CHANGE };
    expect(["spec", "tickets", "command", "ticket-work", "feature-work"], `${title}\n${body}`).toContain(cause);
    return { verb: "approve" };
  }

  async function decide(link, decision) {
    const { id, cause, task, subject, title } = decision;
    const matter = cause === "interrupted-command" ? id : `${cause} ${task} ${subject ?? title}`;
    expect(settled, "a decision was forgotten").not.toContain(matter);
    await link.send({ type: "decide", decision: id, ...wordOn(decision) });
    settled.add(matter);
  }

  return { wanted, rulings, decide };
}
