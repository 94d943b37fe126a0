// Finds the tickets at a path, in whichever of the usual layouts they were written.
import { statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { Refusal } from "../../state/refusal.ts";
import { digest } from "../store/digest.ts";
import { readText } from "../store/text-file.ts";
import type { Draft } from "./draft.ts";
import {
  INDEX,
  isFolder,
  isSpecName,
  isTicketName,
  listFolder,
  MARKDOWN,
  PLAN_FILE,
  TICKET_FOLDER,
} from "./file-names.ts";
import { namesBlockers } from "./labels.ts";
import { LIMITS, refuseTooMany } from "./limits.ts";
import { linesOf } from "./markdown.ts";
import { type PlanFile, readPlanFile } from "./plan-file.ts";
import { readTaskmaster } from "./taskmaster.ts";
import { readTicketFile } from "./ticket-file.ts";
import { leadingId, namingOf } from "./ticket-id.ts";
import { tableRows } from "./ticket-table.ts";

export const EXPECTED =
  "a folder of Markdown files such as 01-title.md, one file of sections or numbered boxes, or a tasks.json";

/** The files of one plan, read by their paths from the feature's folder. */
export class Sources {
  readonly digests: Record<string, string> = {};

  constructor(readonly home: string) {}

  name(path: string): string {
    return relative(this.home, path);
  }

  read(path: string, limit = LIMITS.documentBytes): string {
    const text = readText(path, limit);
    this.digests[this.name(path)] = digest(text);
    return text;
  }
}

export async function findTickets(given: string) {
  const path = resolve(given);
  const stats = statSync(path);
  if (!stats.isFile() && !stats.isDirectory()) throw new Refusal(`${given}: is neither a file nor a folder.`);
  const folder = stats.isDirectory() ? path : dirname(path);
  const sources = new Sources(TICKET_FOLDER.test(basename(folder)) ? dirname(folder) : folder);
  const namesSpec = stats.isFile() && isSpecName(basename(path));
  const beside =
    stats.isFile() && !namesSpec ? await fromFile(path, sources) : await fromFolder(ticketFolder(folder), sources);
  const within = namesSpec && beside.drafts.length === 0 ? ticketsInSpec(path, sources) : undefined;
  const found = within ?? beside;
  if (found.drafts.length === 0) throw new Refusal(`${given}: holds no tickets. Expected ${EXPECTED}.`);
  const named = stats.isDirectory() ? "folder" : namesSpec && !within ? "spec" : "tickets";
  return { path, folder, named, sources, found } as const;
}

/** Any spec has sections and lists, so they are tickets only if they say what blocks them. */
function ticketsInSpec(path: string, sources: Sources): PlanFile | undefined {
  const plan = readPlanFile(sources.read(path), sources.name(path));
  return plan?.drafts.some((draft) => draft.declares) ? plan : undefined;
}

function ticketFolder(folder: string): string {
  const inner = listFolder(folder).filter(
    (name) =>
      TICKET_FOLDER.test(name) &&
      isFolder(join(folder, name)) &&
      listFolder(join(folder, name)).some((file) => MARKDOWN.test(file) || PLAN_FILE.test(file)),
  );
  if (inner.length > 1) throw new Refusal(`${folder}: holds both ${inner.join("/ and ")}/. Name the one to read.`);
  return join(folder, inner[0] ?? "");
}

const planOf = (drafts: Draft[], warnings: string[] = []): PlanFile => ({
  drafts,
  warnings,
  index: [],
  inOrder: false,
  shared: "",
});

async function fromFile(path: string, sources: Sources): Promise<PlanFile> {
  const [text, file] = [sources.read(path), sources.name(path)];
  if (/\.json$/i.test(path)) {
    const { drafts, warnings } = readTaskmaster(text, file);
    return planOf(drafts, warnings);
  }
  const oneTicket = leadingId(basename(path)) && TICKET_FOLDER.test(basename(dirname(path)));
  const plan = oneTicket ? undefined : readPlanFile(text, file);
  if (plan || PLAN_FILE.test(basename(path)) || text.trim() === "") return plan ?? planOf([]);
  return planOf([await readTicketFile(sources.read(path, LIMITS.ticketBytes), file)]);
}

async function fromFolder(folder: string, sources: Sources): Promise<PlanFile> {
  const names = listFolder(folder);
  const files = names.filter(isTicketName);
  refuseTooMany(files.length, folder);
  const naming = namingOf(files);
  const numbered = files.filter((name) => leadingId(name, naming));
  const planFiles = names.filter((name) => PLAN_FILE.test(name));
  // Taskmaster writes task_001.md beside the tasks.json that counts.
  if (planFiles.length > 0 && (numbered.length === 0 || planFiles.includes("tasks.json"))) {
    if (planFiles.length > 1)
      throw new Refusal(`${folder}: holds both ${planFiles.join(" and ")}. Name the one to read.`);
    return fromFile(join(folder, planFiles[0] ?? ""), sources);
  }
  const [only, another] = files.length > 0 ? files : names.filter((name) => /^plan\.md$/i.test(name));
  if (only && !another && numbered.length === 0) return fromFile(join(folder, only), sources);

  const plan = planOf([]);
  for (const name of files) {
    const path = join(folder, name);
    if (!statSync(path).isFile()) continue;
    const [text, file] = [sources.read(path, LIMITS.ticketBytes), sources.name(path)];
    const stranger = numbered.length > 0 && !leadingId(name, naming);
    const draft = stranger && text.trim() === "" ? undefined : await readTicketFile(text, file, naming);
    if (draft && (!stranger || draft.numbered || draft.declares)) plan.drafts.push(draft);
    else {
      plan.warnings.push(
        `${file}: has no number and no "Blocked by", so it is not read as a ticket. Number it if it is one.`,
      );
      delete sources.digests[file];
    }
  }
  for (const name of names.filter((each) => !isTicketName(each))) lookBeside(join(folder, name), plan, sources);
  return plan;
}

/** What lies beside the tickets may hold a table of their blockers, or be a ticket that would be missed. */
function lookBeside(path: string, plan: PlanFile, sources: Sources): void {
  const [name, file] = [basename(path), sources.name(path)];
  const holdsTickets = isFolder(path) && listFolder(path).some((inner) => MARKDOWN.test(inner) && leadingId(inner));
  if (holdsTickets || (leadingId(name) && /\.(?:txt|rst|mdx|docx?)$/i.test(name))) {
    plan.warnings.push(`${file}: is not read. Tickets are the Markdown files directly in the folder.`);
  }
  const stats = MARKDOWN.test(name) && !/template/i.test(name) ? statSync(path, { throwIfNoEntry: false }) : undefined;
  if (!stats?.isFile() || stats.size > LIMITS.ticketBytes || /^(?:spec|prd)\./i.test(name)) return;
  const lines = linesOf(readText(path, LIMITS.ticketBytes), file);
  const rows = INDEX.test(name) || PLAN_FILE.test(name) ? tableRows(lines, file).filter((row) => row.declares) : [];
  if (rows.length > 0) {
    sources.read(path);
    plan.index = plan.index.concat(rows);
  } else if (!INDEX.test(name) && lines.some((line) => !line.heading && namesBlockers(line))) {
    plan.warnings.push(
      `${file}: names blockers, but a file of that name is not read as a ticket. Number it if it is one.`,
    );
  }
}
