// What the demo's scripted model says and does. Everything that answers it is real.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { askerOf } from "./model/asker.ts";
import type { Script, ScriptReply, ScriptRequest } from "./model/server.ts";
import type { DemoTicket, Story } from "./stories.ts";

type Files = Record<string, string>;
type Reply = ScriptReply & { text: string };

const call = (text: string, name: string, input: unknown): Reply => ({ text, calls: [{ name, input }] });
const write = (text: string, files: Files): Reply => ({
  text,
  calls: Object.entries(files).map(([path, content]) => ({ name: "write", input: { path, content } })),
});

const OFF_SCRIPT = "I am a scripted model, so I cannot act on that. A real one would do so here.";

function filesIn(dir: string): Files {
  const entries = existsSync(dir) ? readdirSync(dir, { recursive: true, withFileTypes: true }) : [];
  const paths = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [relative(dir, path), readFileSync(path, "utf8")]));
}

/** `dir` holds the stack's files. */
export function demoScript(story: Story, dir: string): Script {
  const filesOf = (ticket: DemoTicket, part: keyof Parts) => filesIn(join(dir, ticket.id, part));
  return (request) => {
    const { task, role, stage } = askerOf(request);
    const ticket = story.tickets.find(({ id }) => task.endsWith(`/${id}`));
    const parts = ticket && {
      test: filesOf(ticket, "test"),
      code: filesOf(ticket, "code"),
      mend: filesOf(ticket, "mend"),
      stuck: filesOf(ticket, "stuck"),
    };
    const owned = (one: DemoTicket) => Object.keys({ ...filesOf(one, "code"), ...filesOf(one, "test") });
    const replies = request.tools.includes("submit_review")
      ? reviewing(request, ticket, parts)
      : ticket && parts
        ? working(story, ticket, parts, role)
        : planning(story, request, stage, owned);
    // Going by what has been said, not by counting, lets a person steer, pause and resume.
    const said = request.messages.filter((message) => message.role === "assistant").map((message) => message.text);
    return replies.find((reply) => !said.includes(reply.text)) ?? { text: OFF_SCRIPT };
  };
}

function planning(
  story: Story,
  request: ScriptRequest,
  stage: string,
  owned: (ticket: DemoTicket) => string[],
): Reply[] {
  const heard = request.messages.map((message) => message.text).join("\n");
  if (stage === "researching") {
    const evidence = `# Evidence

## Facts
- A cart is priced in whole cents (source: ${story.cart})
- Nothing rounds an amount yet (source: README.md)

## Failed look-ups
- L1: Searched for "coupon" and "discount": the repository has neither.

## Unknowns
- U1: Whether a shopper may use a coupon and a gift card on one order.

## Questions
- May a coupon and a gift card be combined? (U1)
`;
    return [
      { ...call("First, how a cart is priced today.", "read", { path: story.cart }), thinking: "Read before asking." },
      call("Is there anything on discounts already?", "bash", {
        command: "git grep -il -e coupon -e discount || echo none",
      }),
      write("Nothing. I will write down what I know, and what I do not.", { "piroom-plan/evidence.md": evidence }),
      { text: "The research leaves **one** thing open, which only you can settle." },
    ];
  }
  if (stage === "grilling") {
    const terms =
      "# Terms\n\n- **Coupon**: lowers the price by a percentage.\n- **Gift card**: a way to pay; it leaves the price as it is.\n";
    return [
      call("One question.", "ask_user", {
        question: "May a shopper use a coupon and a gift card on one order?",
        evidence: "U1: the repository has no discounts yet, so nothing in it says.",
        options: ["Yes: the coupon first, then the card", "No: one or the other"],
      }),
      write("That gives us two terms to keep apart.", { "CONTEXT.md": terms }),
      { text: "Nothing else is open." },
    ];
  }
  if (stage === "spec-review") {
    const comments = [...heard.matchAll(/sent this back:\n\n(.+)/g)].map((match) => `- ${match[1]}\n`);
    const spec = `# Discounts

${story.request}

## Behaviour
${story.tickets.map((ticket) => `- ${ticket.goal}\n`).join("")}${comments.join("")}
## Test seams
- The exported functions, called with amounts in cents.

## Out of scope
- Storing coupons and balances.
`;
    const draft =
      comments.length === 0 ? "the spec" : `draft ${comments.length + 1} of the spec, with your comment in it`;
    return [write(`Writing ${draft}.`, { "piroom-plan/spec.md": spec }), { text: `Here is ${draft}.` }];
  }
  const files = story.tickets.map((ticket) => [
    `piroom-plan/issues/${ticket.id}-${ticket.title.toLowerCase().replaceAll(" ", "-")}.md`,
    `# ${ticket.id} — ${ticket.title}\n\n**Blocked by:** ${ticket.after.join(", ") || "None"}\n**Owns:** ${owned(ticket).join(", ")}\n\n${ticket.goal}\n\n- [ ] ${ticket.criterion}\n`,
  ]);
  return [
    write("Cutting the spec into slices that each fit one session.", Object.fromEntries(files)),
    { text: `${files.length} tickets, each with its own files.` },
  ];
}

interface Parts {
  test: Files;
  code: Files;
  mend: Files;
  stuck: Files;
}

function working(story: Story, ticket: DemoTicket, { test, code, mend, stuck }: Parts, role: string): Reply[] {
  const tryTest = (text: string) => call(text, "bash", { command: story.tryTest(Object.keys(test)[0] ?? "") });
  const read = call(`**${ticket.title}.** First, the code around it.`, "read", { path: story.cart });
  if (role === "planner")
    return [read, { text: `Test that ${ticket.criterion}, then add \`${Object.keys(code)[0]}\`.` }];
  const why = ticket.slip
    ? "The amount is not rounded as money is. That belongs in one place."
    : "The reviewer is right.";
  const mending = [write(`${why} Mending it.`, mend), tryTest("Trying it again."), { text: `Mended. ${ticket.goal}` }];
  if (role === "tester" && ticket.stuck) {
    return [
      tryTest("Running the ticket's test."),
      { text: "One figure is off. It may be the test that is wrong." },
      { text: "I cannot tell which of the two is right." },
      { text: "I still cannot tell." },
      call("Only you can settle this.", "ask_user", ticket.stuck),
      write("Then it is the code. Mending it.", code),
      ...mending.slice(1),
    ];
  }
  if (role === "tester")
    return [tryTest("Running the ticket's test."), { text: "That is my pass." }, ...(ticket.slip ? mending : [])];
  const sticks = role === "coder" && ticket.stuck !== undefined;
  const slips = ticket.slip || sticks;
  return [
    { ...read, thinking: "The test comes first, and must fail before the code exists." },
    write(`The test first: *${ticket.criterion}*.`, test),
    tryTest("It should fail, since nothing does this yet."),
    write("Red, as expected. Now the least code that does it.", sticks ? stuck : code),
    ...(slips ? [] : [tryTest("And again.")]),
    { text: slips ? "That is simple enough to be right. All tests pass." : `Green. ${ticket.goal}` },
    ...(ticket.slip || ticket.finding ? mending : []),
  ];
}

function reviewing(request: ScriptRequest, ticket: DemoTicket | undefined, parts: Parts | undefined): Reply[] {
  const [file = "README.md"] = Object.keys(parts?.code ?? {});
  const look = call("Reading the change against what was asked.", "read", { path: file });
  const mended = request.messages.some(({ text }) => text.includes(parts?.mend[file]?.trim() ?? ""));
  const findings = ticket?.finding && !mended ? [{ severity: "blocking", text: ticket.finding, file }] : [];
  const verdict = findings.length > 0 ? "request_changes" : "approve";
  return [
    look,
    call(findings.length > 0 ? "One case is wrong." : "It does what was asked.", "submit_review", {
      verdict,
      findings,
    }),
  ];
}
