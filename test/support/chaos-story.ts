// The feature that the chaos run builds, and a scripted model that goes by nothing but what its conversation says.
import { askerOf } from "../../demo/model/asker.ts";
import { approves, has, objects, runs, says, ticket, ticketFiles, work, writes } from "./stories.ts";

export const ANSWER = "At most two";
export const SPEC_CHANGE = "A total is never negative";
export const TICKET_CHANGE = "Add a note for the help desk";
const FINDING = "Say what part 02 is for";

/** Commands that leave a line in a file outside the worktree each time they run. */
export const EFFECTS = ["survey", "migrate", "seed", "mail", "push"];

export const FILES = {
  "PARTS.md": "Parts: none\n",
  // Its output is neither tracked nor ignored, and must never be committed.
  "setup.sh": "echo made >generated.txt; sleep 0.05\n",
};

const EVIDENCE =
  "# Research\n\n## Facts\n- It is a shop (source: README.md)\n\n## Failed look-ups\nNone\n\n## Unknowns\n- U1: how many coupons stack.\n\n## Questions\n- How many coupons stack? (U1)\n";
const SPEC = "# Coupons\n\nA shopper can use coupons.\n\n## Test seams\n- check.sh\n";
/** Neither 01 nor 02 owns PARTS.md, so they run side by side, and conflict in it. */
const owning = (id) => has({ Owns: `src/${id}.*, test/${id}.sh` });
const TICKETS = ticketFiles([
  ticket("01", owning("01")),
  ticket("02", owning("02")),
  ticket("03", has({ "Blocked by": "01, 02", Owns: "src/03.txt, test/03.sh, HELP.md" })),
]);

/** By stage or ticket: the steps to take, each once the conversation holds its cue. */
function plans(effectsFile) {
  const effect = (name, more = "") => runs(`sleep 0.03; echo ${name} >>${effectsFile}; ${more}sleep 0.03`);
  const together = (...steps) => ({ calls: steps.flatMap((step) => step.calls) });
  const on = (cue, step) => ({ ...step, cue });
  const planned = (files) =>
    writes(Object.fromEntries(Object.entries(files).map(([path, text]) => [`piroom-plan/${path}`, text])));
  return {
    researching: [effect("survey"), planned({ "evidence.md": EVIDENCE })],
    grilling: [
      { calls: [{ name: "ask_user", input: { question: "How many coupons stack?", evidence: "U1" } }] },
      on(ANSWER, writes({ "CONTEXT.md": `# Terms\n\n- **Stack**: ${ANSWER}.\n` })),
    ],
    "spec-review": [planned({ "spec.md": SPEC }), on(SPEC_CHANGE, planned({ "spec.md": `${SPEC}- ${SPEC_CHANGE}\n` }))],
    "ticket-review": [planned(TICKETS)],
    "cart/01": [
      writes({ ...work("01"), "src/01.txt": "wrong\n", "PARTS.md": "Parts: 01\n" }),
      together(effect("migrate", "(nohup sleep 600 &) >/dev/null 2>&1; "), effect("seed")),
      on("FAIL: test/01.sh", together(writes({ "src/01.txt": "part 01\n" }), runs("sh check.sh"))),
      on("conflicts in:", writes({ "PARTS.md": "Parts: 01, 02\n" })),
    ],
    "cart/02": [
      together(writes({ ...work("02"), "PARTS.md": "Parts: 02\n" }), effect("mail")),
      on(FINDING, writes({ "src/02.md": "For coupons.\n" })),
      on("conflicts in:", writes({ "PARTS.md": "Parts: 01, 02\n" })),
    ],
    "cart/03": [
      writes(work("03")),
      // A push waits for a person. This one goes to a folder that does not exist.
      effect("push", "git push ./nowhere; "),
      on(TICKET_CHANGE, writes({ "HELP.md": "A note.\n" })),
    ],
  };
}

/** Whether the conversation shows that the call has been made, or that a person wants it left. */
function isDone({ name, input }, { body, messages }) {
  const [, ...raw] = body.messages;
  const same = ({ function: made }) => made.name === name && made.arguments === JSON.stringify(input);
  const id = raw.flatMap((message) => message.tool_calls ?? []).findLast(same)?.id;
  const at = raw.findIndex((message) => id && message.tool_call_id === id);
  const since = messages.slice(at + 1).flatMap(({ role, text }) => (role === "user" ? text : []));
  const heard = (words) => since.some((text) => text.includes(words));
  if (at < 0) return name === "ask_user" && heard(ANSWER);
  if (name === "bash" && heard(`says to run it again:\n${input.command}`)) return false;
  if (!messages[at].text.startsWith("This call was interrupted")) return true;
  if (name === "ask_user") return heard("A person answered");
  if (name !== "bash") return false;
  if (heard(`says not to run it again.\n${input.command}`)) return true;
  if (heard("is safe to repeat")) return false;
  throw new Error(`Nothing says whether to repeat: ${input.command}`);
}

export function chaosScript(effectsFile) {
  const steps = plans(effectsFile);
  return (request) => {
    const { task, stage } = askerOf(request);
    if (request.tools.includes("submit_review"))
      return task === "cart/02" && !request.first.includes("For coupons.") ? objects(FINDING) : approves();
    const cued = ({ cue = "" }) =>
      request.messages.some(({ role, text }) => role !== "assistant" && text.includes(cue));
    const left = (steps[task] ?? steps[stage])
      .filter(cued)
      .map((step) => step.calls.filter((call) => !isDone(call, request)));
    const calls = left.find((some) => some.length > 0);
    return calls ? { calls } : says("Done.");
  };
}
