// The words that scenarios are told in: tickets, and what their scripted writers and reviewers do.
import { askerOf } from "../../demo/model/asker.ts";

/** A project whose tests are shell scripts, so that its checks take milliseconds. */
export const PROJECT = {
  "check.sh": 'for test in test/*.sh; do sh "$test" || { echo "FAIL: $test"; exit 1; }; done\n',
  "test/start.sh": "test -f README.md\n",
  "README.md": "A shop.\n",
};

// Each of these is one reply of the model. A function in its place is called with the request, and gives the reply.
export const says = (text) => ({ text });
export const calls = (name, input) => ({ calls: [{ name, input }] });
export const runs = (command) => calls("bash", { command });
export const writes = (files) => ({
  calls: Object.entries(files).map(([path, content]) => ({ name: "write", input: { path, content } })),
});
export const approves = () => calls("submit_review", { verdict: "approve", findings: [] });
export const objects = (text) =>
  calls("submit_review", { verdict: "request_changes", findings: [{ severity: "blocking", text }] });

/** A change with a test that fails without it. */
export const work = (id) => ({
  [`src/${id}.txt`]: `part ${id}\n`,
  [`test/${id}.sh`]: `grep -qs "part ${id}" src/${id}.txt\n`,
});

/** A reply that the model gives only once `release` is called. `reached` resolves when it is asked for. */
export function gate(reply) {
  const held = (request) => {
    held.request = request;
    reach();
    return released.then(() => reply);
  };
  let reach = () => {};
  held.reached = new Promise((resolve) => {
    reach = resolve;
  });
  const released = new Promise((resolve) => {
    held.release = resolve;
  });
  return held;
}

/** A reply that never comes the first time, so that a test can stop the room while it waits. */
export function heldOnce(reply) {
  const first = gate(reply);
  const held = (request) => (!first.request ? first(request) : typeof reply === "function" ? reply(request) : reply);
  return Object.assign(held, { reached: first.reached });
}

/** With no replies, its writer does the work well. After the last reply it only says "Done." */
export function ticket(id, ...rest) {
  const [{ fields = {} } = {}] = rest.filter((item) => item.fields);
  const replies = rest.filter((item) => !item.fields);
  return { id, fields, replies: replies.length > 0 ? replies : [writes(work(id))] };
}

/** A ticket's fields, as in `has({ "Blocked by": "01", Owns: "src/**" })`. */
export const has = (fields) => ({ fields });
export const after = (...ids) => has({ "Blocked by": ids.join(", ") });

export function ticketFiles(tickets) {
  return Object.fromEntries(
    tickets.map(({ id, fields }) => {
      const lines = Object.entries({ "Blocked by": "None", ...fields }).map(([name, value]) => `**${name}:** ${value}`);
      return [
        `issues/${id}-part.md`,
        `# ${id} — Part ${id}\n\n${lines.join("\n")}\n\nBuild part ${id}.\n\n- [ ] It works\n`,
      ];
    }),
  );
}

/** `reviewer(task, request)` gives a verdict; `planner` has replies by stage; `nodes` has replies by role. */
export function featureScript(tickets, { reviewer = approves, planner = {}, nodes = {} } = {}) {
  return (request) => {
    const { task, role, stage, turn } = askerOf(request);
    if (request.tools.includes("submit_review")) return reviewer(task, request) ?? approves();
    const own = tickets.find(({ id }) => task.endsWith(`/${id}`))?.replies ?? planner[stage];
    const reply = (nodes[role] ?? own)?.[turn] ?? says("Done.");
    return typeof reply === "function" ? reply(request) : reply;
  };
}
