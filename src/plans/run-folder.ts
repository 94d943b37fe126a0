// The run folder's copy of a spec and its tickets: the one that counts.

import { existsSync, statSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import { remember } from "../../state/recent.ts";
import { Refusal } from "../../state/refusal.ts";
import type { Ticket, TicketFields } from "../../state/run.ts";
import { digest } from "../store/digest.ts";
import { writePrivate } from "../store/private-file.ts";
import { makeSubfolder } from "../store/subfolder.ts";
import { readText } from "../store/text-file.ts";
import { inTurn } from "../workspace/in-turn.ts";
import type { Draft } from "./draft.ts";
import { ownedPath } from "./field-values.ts";
import { isTicketName, listFolder } from "./file-names.ts";
import { NOT_A_FIELD } from "./labels.ts";
import { LIMITS, refuseTooMany } from "./limits.ts";
import { link } from "./link.ts";
import { readTicketFile } from "./ticket-file.ts";
import { ticketFileName, ticketForm, withEvidence, withOwnership, withoutEvidence } from "./ticket-form.ts";

export const SPEC_FILE = "spec.md";
export const TICKETS_FOLDER = "issues";

export interface StoredPlan {
  specDigest?: string;
  tickets: (TicketFields & { file: string; digest: string })[];
  warnings: string[];
}

/** Writes a spec alone, as planning does before there are tickets. Gives its digest. */
export async function writeSpec(dir: string, text: string): Promise<string> {
  await writePrivate(join(dir, SPEC_FILE), text);
  return digest(text.trimEnd());
}

function ticketFolders(dir: string): { folder: string; next: string; former: string } {
  const folder = join(dir, TICKETS_FOLDER);
  return { folder, next: `${folder}.next`, former: `${folder}.former` };
}

/** Replaces the folder's tickets, and its spec if one is given. */
export async function writePlan(
  dir: string,
  plan: { spec?: { text: string }; tickets: readonly (TicketFields & { body: string })[] },
): Promise<StoredPlan> {
  await inTurn(dir, async () => {
    const { folder, next, former } = ticketFolders(dir);
    await rm(next, { recursive: true, force: true });
    for (const path of [dir, next]) makeSubfolder(path);
    const limit = pLimit(16);
    await Promise.all(
      plan.tickets.map((ticket) => limit(writePrivate, join(next, ticketFileName(ticket)), ticketForm(ticket))),
    );
    if (plan.spec) await writeSpec(dir, plan.spec.text);
    // The whole folder changes at once: half of two plans could hold one id twice, or lose a blocker.
    await rm(former, { recursive: true, force: true });
    if (existsSync(folder)) await rename(folder, former);
    await rename(next, folder);
    await rm(former, { recursive: true, force: true });
  });
  return readStoredPlan(dir);
}

interface Seen {
  /** Empty while the file is so new that a second change could leave its times as they are. */
  stamp: string;
  digest: string;
  draft?: Draft;
}

const COARSEST_CLOCK_MS = 2000;
const REMEMBERED_FOLDERS = 16;
const remembered = new Map<string, { files: Map<string, Seen>; plan: StoredPlan }>();

/** Cheap when nothing changed: a `stat` for each file, and the same object as before. */
export function readStoredPlan(dir: string): Promise<StoredPlan> {
  return inTurn(dir, async () => {
    const before = remembered.get(dir);
    const { folder, former } = ticketFolders(dir);
    // A crash came in the middle of `writePlan`, so the plan before it still counts.
    if (!existsSync(folder) && existsSync(former)) await rename(former, folder);
    const names = existsSync(folder) ? listFolder(folder).filter(isTicketName) : [];
    refuseTooMany(names.length, folder);
    const files = new Map<string, Seen>();
    for (const file of [SPEC_FILE, ...names.map((name) => `${TICKETS_FOLDER}/${name}`)]) {
      const stats = statSync(`${dir}/${file}`, { throwIfNoEntry: false });
      if (!stats?.isFile()) continue;
      const stamp = `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
      const known = before?.files.get(file);
      const seen = known?.stamp === stamp ? known : await readAgain(dir, file, known);
      if (Date.now() - stats.ctimeMs > COARSEST_CLOCK_MS) seen.stamp = stamp;
      files.set(file, seen);
    }
    const same =
      before?.files.size === files.size &&
      [...files].every(([file, seen]) => before.files.get(file)?.digest === seen.digest);
    const plan = same ? before.plan : planOf(files);
    remember(remembered, dir, { files, plan }, REMEMBERED_FOLDERS);
    return plan;
  });
}

async function readAgain(dir: string, file: string, known: Seen | undefined): Promise<Seen> {
  const text = file === SPEC_FILE ? specText(dir) : withoutEvidence(storedTicket(dir, file));
  const seen = { stamp: "", digest: digest(text.trimEnd()) };
  if (file === SPEC_FILE) return seen;
  // Bodies stay on disk: a room may hold thousands of tickets.
  return {
    ...seen,
    draft: known?.digest === seen.digest ? known.draft : { ...(await readTicketFile(text, file)), body: "" },
  };
}

function planOf(files: Map<string, Seen>): StoredPlan {
  const { tickets, warnings } = link([...files.values()].flatMap((seen) => seen.draft ?? []));
  return {
    specDigest: files.get(SPEC_FILE)?.digest,
    tickets: tickets.map(({ body: _, ...fields }) => ({ ...fields, digest: files.get(fields.file)?.digest ?? "" })),
    warnings,
  };
}

/** Empty when there is no spec. */
export function specText(dir: string): string {
  const path = join(dir, SPEC_FILE);
  return existsSync(path) ? readText(path, LIMITS.documentBytes) : "";
}

function storedTicket(dir: string, file: string): string {
  const path = join(dir, file);
  if (!existsSync(path)) throw new Refusal(`${path}: is gone. Put it back, or drop the ticket.`);
  // piroom's own fields and evidence come on top of the ticket's limit.
  return readText(path, 4 * LIMITS.ticketBytes);
}

/** The ticket as its author means it: without what piroom has recorded in its file. */
export function ticketText(dir: string, file: string): string {
  return withoutEvidence(storedTicket(dir, file)).replaceAll(NOT_A_FIELD, "").trimEnd();
}

/** Records the ticket's stage and evidence at the end of its file, which leaves its digest as it was. */
export function writeEvidence(dir: string, ticket: Ticket): Promise<void> {
  return inTurn(dir, async () => {
    // Deleting its file is one way to drop a ticket.
    if (!existsSync(join(dir, ticket.file))) return;
    await writePrivate(join(dir, ticket.file), withEvidence(storedTicket(dir, ticket.file), ticket));
  });
}

/** Replaces the ticket's `Owns`. This changes its digest, as any edit does. */
export function setOwnership(dir: string, file: string, ownership: readonly string[]): Promise<void> {
  return inTurn(dir, async () => {
    const paths = ownership.map((path) => ownedPath(path.trim(), { file, line: 1 }));
    await writePrivate(join(dir, file), withOwnership(storedTicket(dir, file), file, paths));
  });
}
