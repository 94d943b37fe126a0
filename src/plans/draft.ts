// A ticket as it was written, before its references are matched with other tickets.

import { Refusal } from "../../state/refusal.ts";
import type { TicketFields } from "../../state/run.ts";
import { shorten } from "../../state/text.ts";

export interface Place {
  file: string;
  line: number;
}

/** One entry of a `Blocked by` or `Blocks` field. */
export interface Mention extends Place {
  text: string;
  /** This ticket blocks those that are named. */
  blocks?: boolean;
  /** Text beside the field, which may be prose. */
  loose?: boolean;
}

export interface Draft extends Place, Omit<TicketFields, "blockers"> {
  prefix?: string;
  /** Its author gave it the id, which is not just its position or its file's name. */
  numbered: boolean;
  /** Other names that it goes by: a second id, its file's name. */
  aliases: string[];
  /** The ids of its subtasks; to wait for one is to wait for the ticket. */
  parts: string[];
  mentions: Mention[];
  /** It has a field for blockers, if only to say "none". */
  declares: boolean;
  /** Prose that speaks of waiting for something. */
  hints: Mention[];
  body: string;
  warnings: string[];
}

export function newDraft(place: Place, id: string, title: string): Draft {
  const lists = { aliases: [], parts: [], mentions: [], hints: [], ownership: [], verify: [], warnings: [] };
  return { ...place, id, title, ...lists, numbered: true, declares: false, noTests: false, status: "open", body: "" };
}

export const at = (place: Place, message: string) => `${place.file}:${place.line}: ${message}`;

export const refusal = (place: Place, message: string) => new Refusal(at(place, message));

/** Someone's words, short enough for a message. */
export function quoted(text: string): string {
  return `"${shorten(text.trim().replace(/\s+/g, " "), 60)}"`;
}
