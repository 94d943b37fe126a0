// What a file in or beside a folder of tickets is, going by its name.
import { readdirSync, statSync } from "node:fs";

export const MARKDOWN = /\.(?:md|markdown)$/i;
export const TICKET_FOLDER = /^(?:issues|tickets|tasks|stories)$/i;
/** One file that holds all the tickets. */
export const PLAN_FILE = /^(?:tasks|tickets|issues|todo|backlog)\.(?:md|markdown|json)$/i;
/** By preference. */
export const SPECS = [
  /^(?:0+[-_])?spec(?:ification)?\.(?:md|markdown)$/i,
  /^(?:0+[-_])?prd\.(?:md|markdown|txt)$/i,
  /^requirements\.md$/i,
  /^\D+[-_.](?:spec|prd)\.md$/i,
];
/** Kiro and spec-kit keep half of a spec in these. */
export const SPEC_PARTS = /^(?:design|plan)\.md$/i;
export const INDEX = /^(?:0+[-_]|_)?(?:readme|index|overview)\./i;
const NOTES =
  /^(?:(?:0+[-_]|_)?(?:notes?|template)|changelog|license|context|agents|claude|evidence|research|design|plan|map|progress|contributing|code_of_conduct)\./i;

export const isSpecName = (name: string) => SPECS.some((pattern) => pattern.test(name));

export const isTicketName = (name: string) =>
  MARKDOWN.test(name) && !isSpecName(name) && ![INDEX, NOTES, PLAN_FILE].some((other) => other.test(name));

/** Editors leave hidden files and `#name#` beside what they edit. */
export const listFolder = (folder: string) =>
  readdirSync(folder)
    .filter((name) => !/^[.~]|^#.*#$/.test(name))
    .sort();

export const isFolder = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
