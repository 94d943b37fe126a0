// Which paths a list of patterns covers, and whether two lists can cover the same path.
import { nameGlob } from "./name-glob.ts";

/** Folders whose files depend on one another's order or on one generator, so that owning a file means owning all. */
const UNIT_FOLDERS = [
  "**/{migrations,Migrations}",
  "**/db/{migrate,migration,changelog}",
  "**/alembic/versions",
  "**/{generated,__generated__,generated-sources}",
];

/** Each manifest with the lockfiles that follow from it. */
export const LOCKFILES: Readonly<Record<string, readonly string[]>> = {
  "package.json": ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"],
  "Cargo.toml": ["Cargo.lock"],
  "go.mod": ["go.sum"],
  "pyproject.toml": ["uv.lock", "poetry.lock", "pdm.lock"],
  Pipfile: ["Pipfile.lock"],
  Gemfile: ["Gemfile.lock"],
  "composer.json": ["composer.lock"],
};

/** One name of a path: itself, any number of names (`**`), or a glob with the plain text at its two ends. */
type Part = string | { text: string; head: string; tail: string; test(name: string): boolean };
type Shape = readonly Part[];
interface Pattern {
  /** It began with `!`, and takes paths away from the others. */
  except: boolean;
  shapes: Shape[];
}

const ANY = "**";
const MOST_ALTERNATIVES = 256;
const MOST_CACHED = 20_000;

function cached<T>(cache: Map<string, T>, key: string, make: () => T): T {
  let value = cache.get(key);
  if (value === undefined) {
    if (cache.size >= MOST_CACHED) cache.clear();
    value = make();
    cache.set(key, value);
  }
  return value;
}

const CHOICE = /\{([^{}]*,[^{}]*)\}/;

function alternatives(text: string, allowance = MOST_ALTERNATIVES): string[] {
  const match = CHOICE.exec(text);
  const choices = match?.[1]?.split(",") ?? [];
  if (!match || choices.length > allowance) return [text];
  const filled = choices.map((choice) => text.replace(CHOICE, () => choice.trim()));
  return filled.flatMap((each) => alternatives(each, allowance / choices.length));
}

/** `[id]` and `(group)` are folder names in web frameworks, so brackets make a class only beside a wildcard. */
function partOf(text: string): Part {
  if (text === ANY || !(/[*?]/.test(text) || CHOICE.test(text))) return text;
  const plain = text.split(/[^\p{L}\p{N}._ -]/u);
  const [head = "", tail = ""] = [plain[0], plain.at(-1)];
  const fits = nameGlob(text);
  return { text, head, tail, test: (name) => name.startsWith(head) && name.endsWith(tail) && fits(name) };
}

/** Test runners' settings write `{spec,test}` as `+(spec|test)` or `@(spec|test)`, and `{x,}` as `?(x)`. */
function groupsAsChoices(text: string): string {
  return text.replace(/([?+@])\(([^()/]+)\)/g, (group, kind, inside) => {
    const choices = [...inside.split("|"), ...(kind === "?" ? [""] : [])];
    return choices.length > 1 ? `{${choices.join(",")}}` : group;
  });
}

const textOf = (part: Part) => (typeof part === "string" ? part : part.text);
const namesOf = (path: string) => path.normalize("NFC").split("/");

function shapeOf(text: string): Shape {
  const names = text.split("/").filter((name) => name !== "" && name !== ".");
  // As in .gitignore, `*.sql` means such a file anywhere.
  if (text.startsWith("*") && !text.includes("/")) names.unshift(ANY);
  // `src/**.ts` is how many people write `src/**/*.ts`.
  const parts = names.flatMap((name) => (/^\*\*[^*]/.test(name) ? [ANY, name.slice(1)] : [name])).map(partOf);
  const last = parts.at(-1);
  const filesOnly = typeof last === "object" && /\.\w+$/.test(last.text);
  return [...parts, ...(filesOnly ? [] : [ANY])].filter((part, at, all) => part !== ANY || all[at - 1] !== ANY);
}

const patterns = new Map<string, Pattern>();

function patternOf(written: string): Pattern {
  return cached(patterns, written, () => {
    const text = written
      .trim()
      .normalize("NFC")
      .replace(/\\([[\]()])/g, "$1")
      .replaceAll("\\", "/");
    const except = text.startsWith("!");
    const rest = except ? text.slice(1) : text;
    return { except, shapes: rest === "" ? [] : alternatives(groupsAsChoices(rest)).map(shapeOf) };
  });
}

function partsMeet(a: Part, b: Part): boolean {
  if (typeof a === "string") return typeof b === "string" ? a === b : b.test(a);
  if (typeof b === "string") return a.test(b);
  return (
    (a.head.startsWith(b.head) || b.head.startsWith(a.head)) && (a.tail.endsWith(b.tail) || b.tail.endsWith(a.tail))
  );
}

/** Whether some path fits both. With `plain`, `b` is a path, in which `**` is only a name. */
function meet(a: Shape, b: Shape, plain = false): boolean {
  let tried: Set<number> | undefined;
  const from = (i: number, j: number): boolean => {
    const [left, right] = [a[i], b[j]];
    if (left === ANY || (right === ANY && !plain)) {
      const place = i * (b.length + 1) + j;
      tried ??= new Set();
      if (tried.has(place)) return false;
      tried.add(place);
      return (left !== undefined && from(i + 1, j)) || (right !== undefined && from(i, j + 1));
    }
    if (left === undefined || right === undefined) return left === right;
    return partsMeet(left, right) && from(i + 1, j + 1);
  };
  return from(0, 0);
}

function covered(written: readonly string[], path: string, shapesOf: (pattern: string) => Shape[]): boolean {
  const names = namesOf(path);
  // Most patterns hold a plain name that the path lacks, which is quicker to see than to match.
  const possible = (part: Part) => typeof part !== "string" || part === ANY || names.includes(part);
  const fits = (shape: Shape) => shape.every(possible) && meet(shape, names, true);
  return (
    written.some((each) => !patternOf(each).except && shapesOf(each).some(fits)) &&
    !written.some((each) => patternOf(each).except && patternOf(each).shapes.some(fits))
  );
}

/** Whether a pattern names the path or a folder above it. Units play no part. */
export function matches(written: readonly string[], path: string): boolean {
  return covered(written, path, (each) => patternOf(each).shapes);
}

/** Paths that stand for a pattern: each wildcard is left as a name. */
export function samplesOf(written: string): string[] {
  const { except, shapes } = patternOf(written);
  return except ? [] : shapes.map((shape) => shape.map(textOf).join("/"));
}

/** How many leading names make up the outermost unit folder, or 0. */
function unitDepth(names: readonly string[], units: readonly string[]): number {
  const folders = [...UNIT_FOLDERS, ...units];
  return names.findIndex((_, at) => matches(folders, names.slice(0, at + 1).join("/"))) + 1;
}

function manifestOf(name: string | undefined): string | undefined {
  return Object.keys(LOCKFILES).find((each) => each === name || LOCKFILES[each]?.includes(name ?? ""));
}

function withUnits(shape: Shape, units: readonly string[]): Shape[] {
  const parts = shape.at(-1) === ANY ? shape.slice(0, -1) : shape;
  const names = parts.map(textOf);
  const depth = unitDepth(names, units);
  const shapes = [depth > 0 ? [...parts.slice(0, depth), ANY] : shape];
  const manifest = manifestOf(names.at(-1));
  if (!manifest) return shapes;
  const folder = parts.slice(0, -1);
  shapes.push([...folder, manifest]);
  // In a workspace, a package's lockfile is in a folder above it.
  for (let kept = 0; kept <= folder.length; kept++) {
    for (const lockfile of LOCKFILES[manifest] ?? []) shapes.push([...folder.slice(0, kept), lockfile]);
  }
  return shapes;
}

const ownedByUnits = new Map<string, Map<string, Shape[]>>();

function ownedShapes(units: readonly string[]): (written: string) => Shape[] {
  const cache = cached(ownedByUnits, units.join("\0"), () => new Map<string, Shape[]>());
  return (written) =>
    cached(cache, written, () => {
      const { except, shapes } = patternOf(written);
      return except ? [] : shapes.flatMap((shape) => withUnits(shape, units));
    });
}

/** Whether a ticket's `Owns` covers a path, or reaches into the unit that holds it. No patterns own nothing. */
export function owns(written: readonly string[], path: string, units: readonly string[] = []): boolean {
  return covered(written, path, ownedShapes(units));
}

/** The patterns of `a` that may own a path which `b` owns too. It errs only towards finding an overlap. */
export function overlap(a: readonly string[], b: readonly string[], units: readonly string[] = []): string[] {
  if (a.length === 0 || b.length === 0) return [];
  const shapesOf = ownedShapes(units);
  const meets = (mine: Shape) => b.some((other) => shapesOf(other).some((theirs) => meet(mine, theirs)));
  return a.filter((written) => shapesOf(written).some(meets));
}
