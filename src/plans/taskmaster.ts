// Reads Taskmaster's tasks.json: `{tasks}`, or the same under one or more tags.
import { isRecord } from "../../state/json-shape.ts";
import { messageOf } from "../../state/refusal.ts";
import { sanitize } from "../terminal/sanitize.ts";
import { type Draft, newDraft, type Place, refusal } from "./draft.ts";
import { applyFields } from "./field-values.ts";
import { refuseLargeTicket, refuseTooMany } from "./limits.ts";
import { fieldNamed } from "./vocabulary.ts";

type Json = Record<string, unknown>;

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : value == null ? [] : [value]);
const textOf = (value: unknown) =>
  sanitize(typeof value === "object" && value ? JSON.stringify(value) : String(value ?? "")).trim();

export function readTaskmaster(text: string, file: string): { drafts: Draft[]; warnings: string[] } {
  const json = parse(text, file);
  const tags = Object.entries(isRecord(json) && !("tasks" in json) ? json : { master: json }).flatMap(
    ([tag, value]) => {
      const tasks = isRecord(value) ? value.tasks : value;
      return Array.isArray(tasks) && tasks.length > 0 ? [{ tag, tasks: tasks as unknown[] }] : [];
    },
  );
  const names = tags.map(({ tag }) => tag).join(", ");
  const chosen = tags.length === 1 ? tags[0] : tags.find(({ tag }) => tag === "master");
  if (!chosen) {
    const why =
      tags.length > 0
        ? `holds several tags (${names}), and none is master. Copy the one you mean to a file of its own.`
        : `holds no tasks. Expected {"tasks": [{"id", "title", "dependencies"}]}.`;
    throw refusal({ file, line: 1 }, why);
  }
  refuseTooMany(chosen.tasks.length, file);

  // JSON.parse keeps no positions, but tasks come in the order of their text.
  let [offset, line] = [0, 1];
  const advance = (wanted: string): Place => {
    const found = Math.max(offset, text.indexOf(wanted, offset));
    line += text.slice(offset, found).split("\n").length - 1;
    offset = found;
    return { file, line };
  };
  advance(`"${chosen.tag}":`);
  const drafts = chosen.tasks.map((task, index) => {
    const title = isRecord(task) ? textOf(task.title) : "";
    const place = advance(JSON.stringify(title));
    if (!isRecord(task) || !title || !textOf(task.id))
      throw refusal(place, `task number ${index + 1} needs an "id" and a "title".`);
    return draftOf(task, newDraft(place, textOf(task.id), title.replace(/\s+/g, " ")));
  });
  return { drafts, warnings: tags.length > 1 ? [`${file}: holds several tags (${names}); only master is read.`] : [] };
}

function parse(text: string, file: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = Number(/position (\d+)/.exec(messageOf(error))?.[1] ?? 0);
    const line = text.slice(0, position).split("\n").length;
    throw refusal(
      { file, line },
      `is not valid JSON (${messageOf(error).replace(/\s+/g, " ")}). JSON allows no comments, and no comma before a closing bracket.`,
    );
  }
}

function draftOf(task: Json, draft: Draft): Draft {
  const place = { file: draft.file, line: draft.line };
  const fields = Object.entries(task).flatMap(([key, value]) => {
    const name = fieldNamed(key);
    // JSON has null where a program failed to parse an id, so a dependency was meant there.
    if (key === "dependencies" && listOf(value).includes(null))
      throw refusal(place, `one of task ${draft.id}'s dependencies is null. Put the task's id there, or remove it.`);
    const entries = listOf(value).map((each) => ({ ...place, text: textOf(each), exact: true }));
    return name ? [{ ...place, name, entries, prominent: true, key }] : [];
  });
  const applied = applyFields(draft, fields).map((field) => field.key);

  const subtasks = listOf(task.subtasks)
    .filter(isRecord)
    .map((subtask) => {
      const id = textOf(subtask.id).includes(".") ? textOf(subtask.id) : `${draft.id}.${textOf(subtask.id)}`;
      draft.parts.push(id);
      // A plain number is a sibling; `3.2` is a subtask of task 3.
      for (const text of listOf(subtask.dependencies).map(textOf)) {
        if (text.includes(".") && !text.startsWith(`${draft.id}.`)) draft.mentions.push({ ...place, text });
      }
      const notes = [subtask.description, subtask.details, subtask.testStrategy].map(textOf).filter(Boolean);
      return [`- [${subtask.status === "done" ? "x" : " "}] ${id} ${textOf(subtask.title)}`, ...notes]
        .join("\n")
        .replace(/\n(?=.)/g, "\n  ");
    });
  const section = (heading: string, text: string) => (text ? `## ${heading}\n\n${text}` : "");
  const known =
    /^(?:id|title|status|description|details|testStrategy|subtasks|priority|complexity|updatedAt|createdAt|recommendedSubtasks|expansionPrompt)$/;
  draft.body = [
    textOf(task.description),
    section("Details", textOf(task.details)),
    section("Subtasks", subtasks.join("\n")),
    section("Test strategy", textOf(task.testStrategy)),
    ...Object.keys(task).flatMap((key) =>
      known.test(key) || applied.includes(key) ? [] : [section(key, listOf(task[key]).map(textOf).join("\n"))],
    ),
  ]
    .filter(Boolean)
    .join("\n\n");
  refuseLargeTicket(draft.body, place);
  return draft;
}
