// Finds tests that a change removes or switches off.
import { anyOf } from "../../state/text.ts";

export interface Revision {
  path: string;
  before: string;
  after: string;
}

/** The last group that matched is the test's name. */
const CASES = [
  /^[ \t]*(?:await )?(?:\w+\.)?(?:test|it|specify)(?:\.\w+){0,2}[( ]\s*(?:"([^"\n]*)"|'([^'\n]*)'|`([^`\n]*)`)/gm,
  /^[ \t]*(?:async )?def (test\w*)/gm,
  /^func (?:\([^)\n]*\) )?((?:Test|Example|Fuzz)\w*)\(/gm,
  /^[ \t]*t\.Run\("([^"\n]*)"/gm,
  /^[ \t]*#\[(?:\w+::)?(?:test|rstest)\b[\s\S]{0,400}?\bfn (\w+)/gm,
  /^[ \t]*@(?:[\w.]+\.)?(?:Test|ParameterizedTest|RepeatedTest)\b[\s\S]{0,2000}?\b(?:void|fun) (\w+|`[^`\n]*`)/gm,
];

const SWITCHES = anyOf(
  [
    /\b(?:test|it|describe|suite|context|this|t)(?:\.\w+)?\.(?:skip|skipIf|only|todo|fixme|failing|fails)\b/,
    /^[ \t]*(?:xit|xtest|xdescribe|fit|fdescribe)[( ]|[{,]\s*(?:skip|only|todo):\s*(?:true|["'`])/,
    /\bpytest\.(?:mark\.)?(?:skip|skipif|xfail|importorskip)\b|@(?:unittest\.)?(?:skip\w*|expectedFailure)\b/,
    /\.skipTest\(|__test__\s*=\s*False/,
    /#\[ignore\b|#\[cfg_attr\([^\]\n]*\bignore\b/,
    /\b[tb]\.Skip(?:f|Now)?\(|^\/\/go:build /,
    /@(?:[\w.]+\.)?(?:Disabled\w*|Ignore)\b|\benabled\s*=\s*false|\bassume(?:True|False)\(/,
  ],
  "gm",
);

const ASSERTIONS =
  /^[ \t]*(?:await )?(?:assert|expect\(|self\.assert|require\.|t\.(?:Error|Fatal|is|equal|deepEqual))/gm;

/** Only a comment that starts a line, so that a glob such as `src/*` in a string is not taken for one. */
const withoutComments = (source: string) => source.replace(/^[ \t]*\/\*[\s\S]*?(?:\*\/|$(?![\s\S]))/gm, "");

function casesIn(source: string): string[] {
  return CASES.flatMap((pattern) =>
    [...source.matchAll(pattern)].map((match) => match.findLast((group) => group !== undefined) ?? ""),
  );
}

const countOf = (pattern: RegExp, source: string) => source.match(pattern)?.length ?? 0;

/** The paths in which a test is gone or newly skipped. A test that moved to another of the files is not gone. */
export function weakenedTests(revisions: readonly Revision[]): string[] {
  const files = revisions.map(({ path, ...sides }) => {
    const [before, after] = [withoutComments(sides.before), withoutComments(sides.after)];
    const gain = (pattern: RegExp) => countOf(pattern, after) - countOf(pattern, before);
    const cases = new Map<string, number>();
    for (const name of casesIn(before)) cases.set(name, (cases.get(name) ?? 0) - 1);
    for (const name of casesIn(after)) cases.set(name, (cases.get(name) ?? 0) + 1);
    return { path, cases, switches: gain(SWITCHES), assertions: gain(ASSERTIONS) };
  });
  const overall = new Map<string, number>();
  for (const { cases } of files) for (const [name, gain] of cases) overall.set(name, (overall.get(name) ?? 0) + gain);
  const assertsLess = files.reduce((sum, file) => sum + file.assertions, 0) < 0;
  return files
    .filter(
      ({ cases, switches, assertions }) =>
        switches > 0 ||
        (assertsLess && assertions < 0) ||
        [...cases].some(([name, gain]) => gain < 0 && (overall.get(name) ?? 0) < 0),
    )
    .map((file) => file.path);
}
