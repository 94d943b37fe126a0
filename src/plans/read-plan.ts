// Reads a spec and its tickets, as people write them, into a plan.
import { statSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { messageOf, Refusal } from "../../state/refusal.ts";
import { isFolder, isSpecName, listFolder, PLAN_FILE, SPEC_PARTS, SPECS } from "./file-names.ts";
import { EXPECTED, findTickets, type Sources } from "./find-tickets.ts";
import { LIMITS } from "./limits.ts";
import { link, type PlannedTicket } from "./link.ts";
import type { PlanFile } from "./plan-file.ts";
import { slugOf } from "./ticket-id.ts";

export interface Plan {
  /** The default name of its feature. */
  feature: string;
  spec?: { path: string; text: string };
  tickets: PlannedTicket[];
  warnings: string[];
  /** The feature's folder, where the other paths here start. */
  home: string;
  /** Of each file that was read. */
  digests: Record<string, string>;
}

export function readPlan(given: string): Promise<Plan> {
  return refusingUnreadable(async () => {
    const { path, folder, named, sources, found } = await findTickets(given);
    const { tickets, warnings } = link(found.drafts, found);
    const { home } = sources;
    const taskmaster = basename(home) === ".taskmaster";
    const specFolders = [folder, home, ...(taskmaster ? [join(home, "docs")] : [])];
    const specPath = named === "spec" ? path : findSpec(specFolders);
    // A spec that holds the tickets itself is what is left without them.
    const spec = readSpec(named === "tickets" && specPath === path ? undefined : specPath, found, sources);
    const name = basename(path);
    const ownName = named === "tickets" && !isSpecName(name) && !PLAN_FILE.test(name) && !SPEC_PARTS.test(name);
    const feature = ownName ? basename(path, extname(path)) : basename(taskmaster ? dirname(home) : home);
    return {
      feature: slugOf(feature) || "feature",
      ...(spec && { spec }),
      tickets,
      warnings: [...found.warnings, ...warnings],
      home,
      digests: sources.digests,
    };
  });
}

/** The tickets alone, with the ids of those that have no field for blockers, and what was passed over. */
export function readTickets(
  given: string,
): Promise<Pick<Plan, "tickets" | "warnings"> & { undeclared: string[]; unread: string[] }> {
  return refusingUnreadable(async () => {
    const { found } = await findTickets(given);
    const { tickets, warnings, undeclared } = link(found.drafts, found);
    return { tickets, warnings: [...found.warnings, ...warnings], undeclared, unread: found.warnings };
  });
}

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
