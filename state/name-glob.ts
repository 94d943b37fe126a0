// Matches one name of a path against a glob. A regular expression would try every way to share the name among the
// wildcards, which never ends for some globs; here each piece is tried once at each place.
import picomatch from "picomatch";

const PIECE = /\*+|\[[^[\]]+\]|\{[^{}]*,[^{}]*\}|./gsu;

/** From the places in a name where a piece may start, those where it may end. */
type Piece = (name: string, starts: number[]) => number[];

const asText =
  (text: string): Piece =>
  (name, starts) =>
    starts.filter((at) => name.startsWith(text, at)).map((at) => at + text.length);

const oneCharacter =
  (fits: (character: string) => boolean): Piece =>
  (name, starts) =>
    starts.flatMap((at) => {
      const [character] = name.slice(at);
      return character !== undefined && fits(character) ? at + character.length : [];
    });

const anyText: Piece = (name, starts) => {
  const first = Math.min(name.length + 1, ...starts);
  return Array.from({ length: name.length + 1 - first }, (_, more) => first + more);
};

const either =
  (pieces: Piece[]): Piece =>
  (name, starts) => [...new Set(pieces.flatMap((piece) => piece(name, starts)))];

function pieceOf(text: string): Piece {
  if (text.startsWith("*")) return anyText;
  if (text === "?") return oneCharacter(() => true);
  // `[id]` is also a folder's name in web frameworks.
  if (/^\[./su.test(text))
    return either([asText(text), oneCharacter(picomatch(text, { dot: true, posix: true, windows: false }))]);
  if (/^\{./su.test(text))
    return either(
      text
        .slice(1, -1)
        .split(",")
        .map((choice) => sequenceOf(choice.trim())),
    );
  return asText(text);
}

function sequenceOf(glob: string): Piece {
  const pieces = (glob.match(PIECE) ?? []).map(pieceOf);
  return (name, starts) => pieces.reduce((places, piece) => piece(name, places), starts);
}

export function nameGlob(glob: string): (name: string) => boolean {
  const whole = sequenceOf(glob);
  return (name) => whole(name, [0]).includes(name.length);
}
