// What a person can do about a decision. Each offer names that decision's id, so it can never settle another.
import { clip } from "../../src/terminal/lines.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { formatCount } from "../../state/amounts.ts";
import type { Command } from "../../state/commands.ts";
import type { Decision, Verb } from "../../state/decision.ts";
import type { Desk, Offer, Offers } from "../desk.ts";
import { confirm } from "../dialogs/confirm.ts";
import { ask } from "../dialogs/prompt.ts";
import { commentText } from "../documents/diff.ts";

type Comments = Extract<Command, { type: "decide" }>["comments"];

async function decide(desk: Desk, decision: Decision, verb: Verb, text?: string, comments?: Comments): Promise<void> {
  await desk.link.send({ type: "decide", decision: decision.id, verb, ...(text && { text }), comments });
  const said =
    verb === "answer" ? text : verb === "approve" ? (decision.recommended ?? decision.approve) : decision.reject;
  desk.tell("good", `${clip(oneLine(decision.title), 60)} → ${clip(oneLine(said ?? ""), 60)}`);
}

const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function answerWith(desk: Desk, decision: Decision, option: string | undefined): Offer | undefined {
  if (option === undefined) return undefined;
  return { label: "choose", commits: `Answer "${option}"`, run: () => decide(desk, decision, "answer", option) };
}

function approving(desk: Desk, decision: Decision, label: string): Offer {
  const approve = async () => {
    await decide(desk, decision, "approve");
    if (decision.kind === "acceptance") desk.comments.delete(decision.task);
  };
  const unsent = decision.kind === "acceptance" ? (desk.comments.get(decision.task)?.length ?? 0) : 0;
  if (unsent === 0) return { label, commits: decision.title, run: approve };
  const detail = `Only a request for changes sends comments. Accepting drops your ${formatCount(unsent, "comment")}.`;
  return { label, run: () => confirm(desk, decision.title, detail, approve) };
}

function rejecting(desk: Desk, decision: Decision, label: string): Offer {
  const comments = decision.kind === "acceptance" ? (desk.comments.get(decision.task) ?? []) : [];
  const optional = comments.length > 0 || !decision.needsReason;
  const submit = async (text: string) => {
    if (comments.length === 0) return decide(desk, decision, "reject", text);
    const said = text || "See the comments on these lines.";
    const placed = comments.map(({ at, text }) => ({ file: at.file, line: at.line, text: commentText(at, text) }));
    await decide(desk, decision, "reject", said, placed);
    desk.comments.delete(decision.task);
  };
  const sent = comments.length > 0 ? ` with ${formatCount(comments.length, "comment")}` : "";
  const note = optional ? "a note is optional" : "say what should change";
  const title = `${capital(label)}: ${decision.task}`;
  return { label: label + sent, run: () => ask(desk, { title, note, optional, verb: label + sent, submit }) };
}

export function decisionOffers(desk: Desk, decision: Decision): Offers {
  const { approve, reject, options = [], open, title } = decision;
  const submit = (text: string) => decide(desk, decision, "answer", text);
  const choose = (index: number) => answerWith(desk, decision, options[index])?.run(index);
  return {
    approve: approve ? approving(desk, decision, approve) : "This decision cannot be approved; see its other keys.",
    reject: reject ? rejecting(desk, decision, reject) : "This decision cannot be rejected; see its other keys.",
    answer: open
      ? { label: decision.kind === "question" ? "answer" : "add a note", run: () => ask(desk, { title, submit }) }
      : "This decision takes no answer in words.",
    pick: options.length > 0 ? { label: "choose", commits: title, run: choose } : undefined,
  };
}
