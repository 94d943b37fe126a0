// Fits a packet's parts into its share of the context window, cutting only between sections.
import { Refusal } from "../../state/refusal.ts";
import type { Packet } from "../../state/view.ts";

export interface Piece {
  /** How the note on a cut names it. */
  title: string;
  text: string;
  /** Higher ranks are kept first. */
  rank?: number;
}

/** A part with `text` is never cut. One with `pieces` keeps those that fit. */
export type Part = { name: string; heading?: string } & ({ text: string } | Cuttable);

interface Cuttable {
  pieces: Piece[];
  /** Where the session can read what was left out. */
  whole: string;
  /** The same for every ticket of a feature. */
  shared?: boolean;
  /** Filled from what the shared parts left out. */
  leftovers?: (pieces: Piece[]) => Piece[];
  /** Its claim on the room, against 1 for the others. */
  weight?: number;
  /** Its pieces are lines of a list. */
  list?: boolean;
}

type CutPart = Part & Cuttable;

/**
 * Tokenisers differ, so this leans high: 3.5 ASCII characters to a token, and a little over a token for each Chinese
 * character. The bytes beyond one a character tell the scripts apart without a loop.
 */
export function estimateTokens(text: string): number {
  return Math.ceil(text.length / 3.5 + (Buffer.byteLength(text) - text.length) * 0.4);
}

const block = (part: Part, text: string) => (part.heading ? `# ${part.heading}\n\n${text}` : text);
const cost = (text: string) => estimateTokens(text) + 1;
const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
const isCuttable = (part: Part): part is CutPart => "pieces" in part;

const cutNote = (part: CutPart, left: number, names = "") =>
  `[Cut to fit: ${left} of ${part.pieces.length} left out${names}. ${part.whole}]`;

export interface Bounds {
  task: string;
  contextWindow: number;
  share: number;
  /** The most of the room that shared parts take when not all fits. */
  sharedShare: number;
}

export function fitPacket(all: Part[], bounds: Bounds): Packet {
  const limit = Math.floor(bounds.contextWindow * bounds.share);
  const parts = all.filter((part) => (isCuttable(part) ? part.pieces.length > 0 || part.leftovers : part.text !== ""));
  const cuttable = parts.filter(isCuttable);
  const costs = new Map(cuttable.flatMap((part) => part.pieces.map((piece) => [piece, cost(piece.text)] as const)));
  const wholeCost = (part: CutPart) =>
    part.pieces.length === 0 ? 0 : cost(block(part, "")) + sum(part.pieces.map((piece) => costs.get(piece) ?? 0));
  const least = (part: Part) =>
    isCuttable(part)
      ? Math.min(wholeCost(part), cost(block(part, cutNote(part, part.pieces.length))))
      : cost(block(part, part.text));
  const floor = sum(parts.map(least));
  if (floor > limit)
    throw tooLarge(
      parts.filter((part) => !isCuttable(part)).map((part) => ({ name: part.name, tokens: least(part) })),
      floor,
      limit,
      bounds,
    );

  const texts = new Map<Part, { text: string; left: Piece[] }>();
  const share = (group: CutPart[], room: number): number => {
    // The modest are served first and whole; what they leave is divided among the rest.
    const claim = (part: CutPart) => (wholeCost(part) - least(part)) / (part.weight ?? 1);
    let weights = sum(group.map((part) => part.weight ?? 1));
    let left = room;
    for (const part of group
      .map((each) => ({ each, claim: claim(each) }))
      .sort((a, b) => a.claim - b.claim)
      .map(({ each }) => each)) {
      const allowance = least(part) + Math.floor((left * (part.weight ?? 1)) / weights);
      const kept =
        wholeCost(part) <= allowance ? { text: joined(part, part.pieces), left: [] } : cut(part, allowance, costs);
      texts.set(part, kept);
      left -= kept.text ? cost(block(part, kept.text)) - least(part) : 0;
      weights -= part.weight ?? 1;
    }
    return room - left;
  };

  const room = limit - floor;
  const fits = sum(cuttable.map((part) => wholeCost(part) - least(part))) <= room;
  const shared = cuttable.filter((part) => part.shared);
  const own = cuttable.filter((part) => !part.shared && !part.leftovers);
  // A fixed allowance cuts the shared parts alike for every ticket, so that a server can cache them.
  const allowance = Math.floor(limit * bounds.sharedShare);
  const ownWant = sum(own.map((part) => wholeCost(part) - least(part)));
  const hasLeftovers = cuttable.some((part) => part.leftovers);
  const sharedRoom = fits
    ? room
    : Math.max(hasLeftovers ? 0 : room - ownWant, allowance <= room ? allowance : Math.floor(room / 2));
  const afterShared = room - share(shared, sharedRoom);
  const leftOut = shared.flatMap((part) => texts.get(part)?.left ?? []);
  const afterOwn =
    afterShared - share(own, leftOut.length > 0 && hasLeftovers ? Math.floor(afterShared * 0.8) : afterShared);
  for (const part of cuttable) {
    const pieces = part.leftovers && leftOut.length > 0 ? part.leftovers(leftOut) : undefined;
    if (pieces)
      texts.set(part, { text: joined(part, choose(pieces, afterOwn - cost(block(part, "")), costs)), left: [] });
  }

  const blocks = parts.flatMap((part) => {
    const { text, left } = isCuttable(part)
      ? (texts.get(part) ?? { text: "", left: [] })
      : { text: part.text, left: [] };
    return text === "" ? [] : [{ name: part.name, text: block(part, text), cut: left.length > 0 }];
  });
  const text = blocks.map((each) => each.text).join("\n\n");
  return {
    text,
    tokens: estimateTokens(text),
    limit,
    sections: blocks.map((each) => ({ name: each.name, tokens: estimateTokens(each.text), cut: each.cut })),
  };
}

const joined = (part: CutPart, pieces: Piece[]) => pieces.map((piece) => piece.text).join(part.list ? "\n" : "\n\n");

/** The highest-ranking pieces that fit, in their own order. */
function choose(pieces: Piece[], room: number, costs: Map<Piece, number>): Piece[] {
  const kept = new Set<Piece>();
  let left = room;
  for (const piece of pieces.toSorted((a, b) => (b.rank ?? 0) - (a.rank ?? 0))) {
    const tokens = costs.get(piece) ?? cost(piece.text);
    if (tokens > left) continue;
    kept.add(piece);
    left -= tokens;
  }
  return pieces.filter((piece) => kept.has(piece));
}

function cut(part: CutPart, allowance: number, costs: Map<Piece, number>): { text: string; left: Piece[] } {
  const room = allowance - cost(block(part, cutNote(part, part.pieces.length)));
  const titled = part.pieces.some((piece) => piece.title);
  const kept = choose(part.pieces, titled ? Math.floor(room * 0.85) : room, costs);
  const keptSet = new Set(kept);
  const left = part.pieces.filter((piece) => !keptSet.has(piece));
  let spare = room - sum(kept.map((piece) => costs.get(piece) ?? 0)) - 3;
  const names: string[] = [];
  for (const { title } of titled ? left : []) {
    spare -= cost(title);
    if (spare < 0) break;
    if (title) names.push(title);
  }
  const listed = names.length > 0 ? `: ${names.join("; ")}${spare < 0 ? "; …" : ""}` : "";
  return { text: [joined(part, kept), cutNote(part, left.length, listed)].filter(Boolean).join("\n\n"), left };
}

function tooLarge(fixed: { name: string; tokens: number }[], need: number, limit: number, bounds: Bounds): Refusal {
  const largest = fixed.toSorted((a, b) => b.tokens - a.tokens).slice(0, 3);
  const number = (value: number) => value.toLocaleString("en");
  return new Refusal(
    `The packet of ${bounds.task} needs about ${number(need)} tokens that cannot be cut (${largest.map(({ name, tokens }) => `${name} ${number(tokens)}`).join(", ")}), ` +
      `and may take ${number(limit)}: packet.share ${bounds.share} of a ${number(bounds.contextWindow)}-token window. ` +
      "Split or shorten the largest part, raise packet.share, or choose a model with a larger window.",
  );
}
