// Projects and tickets of any size, for the benchmarks of a feature's flow.
import { after, has, ticket, work, writes } from "../test/support/stories.ts";

/** Starts no program for each test, so that it takes about as long with 1,000 tickets merged as with none. */
const CHECK = `for test in test/*.sh; do
  id=\${test#test/}
  [ "$id" = start.sh ] || [ -f "src/\${id%.sh}.txt" ] || { echo "not ok 1 $test"; exit 1; }
done
`;

/** Source files in folders of 32, and the project's check. */
export function projectFiles(count: number): Record<string, string> {
  const sources = Array.from({ length: count }, (_, n) => [`lib/d${n >> 5}/f${n}.ts`, `export const n = ${n};\n`]);
  return { ...Object.fromEntries(sources), "check.sh": CHECK };
}

export const idOf = (n: number) => String(n + 1).padStart(4, "0");

/** Its writer thinks for `ms`, then writes a source file and its test. */
export function part(n: number, blockers: number[] = [], ms = 0) {
  const files = work(idOf(n));
  const { fields } = blockers.length > 0 ? after(...blockers.map(idOf)) : has({});
  return ticket(idOf(n), has({ ...fields, Owns: Object.keys(files).join(", ") }), { ...writes(files), delayMs: ms });
}

/** `width` chains side by side. */
export function chains(count: number, width: number) {
  return Array.from({ length: count }, (_, n) => part(n, n < width ? [] : [n - width]));
}
