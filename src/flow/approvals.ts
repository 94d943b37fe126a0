// Ties an approval to the content that was shown. An edit to the run folder's spec or tickets voids it.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createPatch } from "diff";
import { adoptTickets, askApproval } from "../../state/feature-moves.ts";
import { hopFeature, type Move, withdraw } from "../../state/move.ts";
import { Refusal } from "../../state/refusal.ts";
import type { Run } from "../../state/run.ts";
import { readStoredPlan, type StoredPlan, specText, ticketText } from "../plans/run-folder.ts";
import { digest } from "../store/digest.ts";
import { writePrivate } from "../store/private-file.ts";
import type { Feature } from "./feature.ts";

const BROKEN = "unreadable";

/** An import's one decision covers its spec too. */
const coversSpec = (run: Run) => run.stage === "ticket-review" && run.specStatus !== "approved";

const lookFile = (feature: Feature, subject: string) => join(feature.dir, "looks", `${subject}.md`);

async function keepLook(feature: Feature, text: string): Promise<string> {
  const subject = digest(text);
  if (!existsSync(lookFile(feature, subject))) await writePrivate(lookFile(feature, subject), text);
  return subject;
}

/** Each of these keeps what the person will see, and gives the move that asks for its approval. */
export async function specApproval(feature: Feature, specDigest: string | undefined) {
  const subject = await keepLook(feature, specText(feature.dir));
  return (move: Move) => {
    move.run.specDigest = specDigest;
    askApproval(move, "spec", subject);
  };
}

export async function ticketsApproval(feature: Feature, plan: StoredPlan) {
  const withSpec = coversSpec(feature.run);
  const texts = plan.tickets.map(({ file }) => ticketText(feature.dir, file));
  const subject = await keepLook(feature, `${[withSpec ? specText(feature.dir) : "", ...texts].join("\n\n").trim()}\n`);
  const ask = (move: Move) => {
    if (withSpec)
      Object.assign(move.run, { specDigest: plan.specDigest, specStatus: plan.specDigest ? "draft" : "none" });
    adoptTickets(move, plan.tickets);
    askApproval(move, "tickets", subject);
  };
  return Object.assign(ask, { subject });
}

/** What changed between the text that the person last saw and the one that waits now, as a patch. */
export function sinceLastLook(feature: Feature, cause: "spec" | "tickets", subject = ""): string | undefined {
  const files = [feature.run.lastLook?.[cause] ?? subject, subject].map((name) => lookFile(feature, name));
  if (files[0] === files[1] || !files.every(existsSync)) return undefined;
  const [before = "", after = ""] = files.map((file) => readFileSync(file, "utf8"));
  return createPatch(cause, before, after, undefined, undefined, { timeout: 2000 });
}

function ticketsDiffer(run: Run, plan: StoredPlan): boolean {
  const known = run.tickets.filter((ticket) => ticket.digest !== "");
  const files = new Map(plan.tickets.map((ticket) => [ticket.id, ticket]));
  const same = known.every(({ id, digest, file }) => files.get(id)?.digest === digest && files.get(id)?.file === file);
  return !same || known.length !== files.size;
}

/** Compares the files with what was approved or shown. Gives the plan, or the reason that it cannot be read. */
export async function noticeEdits(feature: Feature): Promise<StoredPlan | Refusal> {
  const plan = await readStoredPlan(feature.dir).catch((error) => {
    if (error instanceof Refusal) return error;
    throw error;
  });
  const waiting = (cause: string) => feature.run.decisions.find((decision) => decision.cause === cause);
  const shown = () => feature.run.ticketsApproved || waiting("tickets") !== undefined;
  if (plan instanceof Refusal) {
    const body = `${feature.dir}: ${plan.message}`;
    if (shown() && waiting("tickets")?.body !== body)
      await feature.update((move) => askApproval(move, "tickets", BROKEN, body));
    return plan;
  }
  if (
    plan.specDigest !== feature.run.specDigest &&
    !coversSpec(feature.run) &&
    (feature.run.specStatus !== "draft" || waiting("spec"))
  ) {
    const ask = await specApproval(feature, plan.specDigest);
    await feature.update((move) => {
      // Tickets that were cut from the old spec are cut again.
      if (move.run.stage === "ticket-review") {
        withdraw(move, ({ cause }) => cause === "tickets");
        hopFeature(move, "spec-review");
      }
      if (move.run.stage !== "researching" && move.run.stage !== "grilling") ask(move);
    });
  }
  if (waiting("tickets") || (shown() && ticketsDiffer(feature.run, plan))) {
    const ask = await ticketsApproval(feature, plan);
    if (waiting("tickets")?.subject !== ask.subject) await feature.update(ask);
  }
  return plan;
}
