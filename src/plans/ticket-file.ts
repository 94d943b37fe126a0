// Reads a Markdown file that holds one ticket.
import { basename } from "node:path";
import { type Draft, newDraft, refusal } from "./draft.ts";
import { readFields } from "./fields.ts";
import { MARKDOWN } from "./file-names.ts";
import { splitFrontMatter } from "./front-matter.ts";
import { namesField } from "./labels.ts";
import { linesOf } from "./markdown.ts";
import { withoutEvidence } from "./ticket-form.ts";
import { idKey, leadingId, type Named, type Naming, numberedTitle, slugOf } from "./ticket-id.ts";
import { isPartHeading } from "./vocabulary.ts";

export async function readTicketFile(text: string, file: string, naming: Naming = {}): Promise<Draft> {
  if (text.trim() === "") throw refusal({ file, line: 1 }, "is empty. Give the ticket a title, or remove the file.");
  const { yaml, markdown, firstLine } = splitFrontMatter(withoutEvidence(text));
  const front = yaml === undefined ? undefined : (await import("./yaml-fields.ts")).readFrontMatter(yaml, file);
  const lines = linesOf(markdown, file, firstLine);
  const name = basename(file);
  const stem = name.replace(MARKDOWN, "");

  const first = lines.find((line) => line.heading && (line.heading === 1 || !front?.title) && !namesField(line));
  const heading = first && (first.heading === 1 || !isPartHeading(first.text)) ? first : undefined;
  const written = front?.title ?? heading?.text ?? "";
  const [, ownId, ownTitle] = /^# (\S+) — (.*\S)/s.exec(heading?.raw ?? "") ?? [];
  const inOwnForm = ownId !== undefined && !front && (stem === ownId || stem.startsWith(`${ownId}-`));

  const inFront = front?.id === undefined ? undefined : wholeId(front.id);
  const inName = leadingId(stem, { ...naming, anyPrefix: naming.anyPrefix || inFront?.prefix !== undefined });
  const inTitle = numberedTitle(written) ?? sameId(written, inName);
  const named: Named | undefined = inOwnForm ? { id: ownId } : (inName ?? inFront ?? inTitle);
  const fromName = (inName?.rest ?? stem).replace(/[-_]+/g, " ").trim();
  const title = (inOwnForm ? ownTitle : (inTitle?.title ?? written)) || fromName || stem;

  const draft = newDraft({ file, line: heading?.n ?? 1 }, named?.id ?? slugOf(stem, 24), title);
  draft.prefix = named?.prefix;
  draft.aliases.push(name);
  // `TASK-M0-45`, where the id is M0-45.
  if (inName && naming.twoNumbers) draft.aliases.push(`${stem.slice(0, stem.length - inName.rest.length)}.md`);
  for (const other of inOwnForm ? [] : [inFront, inTitle])
    if (other) draft.aliases.push((other.prefix ?? "") + other.id);
  const isTitle = heading && (!front?.title || heading.text.includes(title));
  readFields(
    draft,
    lines.filter(
      (line) => !isTitle || (line !== heading && !(line.n === heading.n + 1 && /^(?:=+|-+)\s*$/.test(line.raw))),
    ),
    front?.fields,
  );
  if (front?.others.trim())
    draft.body = `${draft.body}\n\n\`\`\`\`yaml\n${front.others.trimEnd()}\n\`\`\`\``.trimStart();
  return { ...draft, numbered: named !== undefined };
}

function wholeId(written: string): Named {
  const found = leadingId(written, { anyPrefix: true });
  return found?.rest === "" && /^[#\p{L}\p{N}]/u.test(written) ? found : { id: written };
}

/** `# 3 Columns` in `03-columns.md`. */
function sameId(title: string, inName: Named | undefined): (Named & { title: string }) | undefined {
  const found = leadingId(title);
  return found && inName && idKey(found.id) === idKey(inName.id) ? { ...found, title: found.rest.trim() } : undefined;
}
