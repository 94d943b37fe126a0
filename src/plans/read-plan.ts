// Finds a spec and its tickets at a path, in whatever shape they were written, and reads them as a graph.
import { statSync } from "node:fs";
import { basename, dirname, extname, join, relative, resolve } from "node:path";
import { messageOf, Refusal } from "../../state/refusal.ts";
import { digest } from "../store/digest.ts";
import { readText } from "../store/text-file.ts";
import type { Draft } from "./draft.ts";
import {
  INDEX,
  isSpecName,
  isTicketName,
  listFolder,
  MARKDOWN,
  PLAN_FILE,
  SPEC_PARTS,
  SPECS,
  TICKET_FOLDER,
} from "./file-names.ts";
import { LIMITS, refuseTooMany } from "./limits.ts";
import { link, type PlannedTicket } from "./link.ts";
import { linesOf } from "./markdown.ts";
import { type PlanFile, readPlanFile } from "./plan-file.ts";
import { readTaskmaster } from "./taskmaster.ts";
import { readTicketFile } from "./ticket-file.ts";
import { leadingId, namingOf, slugOf } from "./ticket-id.ts";
import { tableRows } from "./ticket-table.ts";

export type { PlannedTicket };

export interface Plan {
  /** The default name of its feature. */
  feature: string;
  spec?: { path: string; text: string };
  tickets: PlannedTicket[];
  warnings: string[];
  /** Of each file that was read. Paths here and above start at the feature's folder. */
  digests: Record<string, string>;
}

/** The files of one plan, read by their paths from the feature's folder. */
class Sources {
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

export function readPlan(given: string): Promise<Plan> {
  return refusingUnreadable(async () => {
    const { path, folder, named, sources, found } = await findTickets(given);
    const { tickets, warnings } = link(found.drafts, found);
    const { home } = sources;
    const taskmaster = basename(home) === ".taskmaster";
    const specFolders = [folder, home, ...(taskmaster ? [join(home, "docs")] : [])];
    const spec = readSpec(named === "spec" ? path : findSpec(specFolders), found, sources);
    const ownName = named === "tickets" && !PLAN_FILE.test(basename(path)) && !SPEC_PARTS.test(basename(path));
    const feature = ownName ? basename(path, extname(path)) : basename(taskmaster ? dirname(home) : home);
    return {
      feature: slugOf(feature) || "feature",
      ...(spec && { spec }),
      tickets,
      warnings: [...found.warnings, ...warnings],
      digests: sources.digests,
    };
  });
}

/** The tickets alone. `undeclared` holds the ids of those that have no field for blockers; `unread` says what was passed over. */
export function readTickets(
  given: string,
): Promise<Pick<Plan, "tickets" | "warnings"> & { undeclared: string[]; unread: string[] }> {
  return refusingUnreadable(async () => {
    const { found } = await findTickets(given);
    const { tickets, warnings, undeclared } = link(found.drafts, found);
    return { tickets, warnings: [...found.warnings, ...warnings], undeclared, unread: found.warnings };
  });
}

const EXPECTED =
  "a folder of Markdown files such as 01-title.md, one file of sections or numbered boxes, or a tasks.json";

async function refusingUnreadable<T>(read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    const { code, path } = error as NodeJS.ErrnoException;
    if (code === undefined || path === undefined) throw error;
    const missing = code === "ENOENT" || code === "ENOTDIR";
    throw new Refusal(
      `${path}: ${missing ? `there is no such file or folder. Name ${EXPECTED}` : `cannot be read (${messageOf(error)})`}.`,
    );
  }
}

async function findTickets(given: string) {
  const path = resolve(given);
  const stats = statSync(path);
  if (!stats.isFile() && !stats.isDirectory()) throw new Refusal(`${given}: is neither a file nor a folder.`);
  const named = stats.isDirectory() ? "folder" : isSpecName(basename(path)) ? "spec" : "tickets";
  const folder = named === "folder" ? path : dirname(path);
  const sources = new Sources(TICKET_FOLDER.test(basename(folder)) ? dirname(folder) : folder);
  const found = named === "tickets" ? await fromFile(path, sources) : await fromFolder(ticketFolder(folder), sources);
  if (found.drafts.length === 0) throw new Refusal(`${given}: holds no tickets. Expected ${EXPECTED}.`);
  return { path, folder, named, sources, found };
}

const isFolder = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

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
  const [only, another] =
    files.length > 0
      ? files
      : names.filter(
          (name) =>
            (/^plan\.md$|\.json$/i.test(name) && TICKET_FOLDER.test(basename(folder))) || /^plan\.md$/i.test(name),
        );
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
  for (const name of names) {
    const path = join(folder, name);
    if (MARKDOWN.test(name) && (INDEX.test(name) || PLAN_FILE.test(name))) {
      const rows = tableRows(
        linesOf(readText(path, LIMITS.documentBytes), sources.name(path)),
        sources.name(path),
      ).filter((row) => row.declares);
      if (rows.length > 0) sources.read(path);
      plan.index.push(...rows);
    } else if (
      !MARKDOWN.test(name) &&
      (isFolder(path)
        ? listFolder(path).some((inner) => MARKDOWN.test(inner) && leadingId(inner))
        : leadingId(name) && /\.(?:txt|rst|mdx|docx?)$/i.test(name))
    ) {
      plan.warnings.push(`${sources.name(path)}: is not read. Tickets are the Markdown files directly in the folder.`);
    }
  }
  return plan;
}

function findSpec(folders: string[]): string | undefined {
  const paths = folders.filter(isFolder).flatMap((folder) => listFolder(folder).map((name) => join(folder, name)));
  for (const pattern of SPECS) {
    const found = new Set(paths.filter((path) => pattern.test(basename(path)) && statSync(path).isFile()));
    // Among `cart-spec.md` and `tax-spec.md` there is no telling.
    if (found.size === 1 || (found.size > 1 && pattern !== SPECS.at(-1))) return [...found][0];
  }
  return undefined;
}

/** The spec, with the design beside it and whatever a file of tickets says to all of them. */
function readSpec(path: string | undefined, plan: PlanFile, sources: Sources): Plan["spec"] {
  const ticketFile = plan.drafts[0]?.file ?? "";
  if (path === undefined) return plan.shared ? { path: ticketFile, text: `${plan.shared}\n` } : undefined;
  const parts = listFolder(dirname(path))
    .filter((name) => SPEC_PARTS.test(name))
    .map((name) => join(dirname(path), name));
  const more = [
    ...parts.filter((part) => sources.name(part) !== ticketFile).map((part) => sources.read(part)),
    plan.shared,
  ];
  const text = more
    .filter(Boolean)
    .reduce((whole, part) => `${whole.trimEnd()}\n\n${part.trimEnd()}\n`, sources.read(path));
  if (Buffer.byteLength(text) > LIMITS.documentBytes)
    throw new Refusal(
      `${path}: with the files beside it, the spec is larger than ${LIMITS.documentBytes / 1024 / 1024} MB. Shorten it.`,
    );
  return text.trim() === "" ? undefined : { path: sources.name(path), text };
}
