import fc from "fast-check";
import picomatch from "picomatch";
import { expect, test } from "vitest";
import { matches, overlap, owns } from "../../state/ownership.ts";

test.each([
  ["src/coupon", "src/coupon/a/b.ts", "src/coupons/a.ts"],
  ["src/coupon/", "src/coupon/a.ts", "src/coupon.ts"],
  [" ./src/a.ts", "src/a.ts", "lib/src/a.ts"],
  ["/src/**", "src/.hidden/a", "test/a"],
  ["src\\coupon\\*.ts", "src/coupon/a.ts", "src/coupon/deep/a.ts"],
  ["src/**.ts", "src/a/b.ts", "src/a/b.js"],
  ["*.sql", "db/a.sql", "db/a.sqlite"],
  ["{src/a,test/a}/**", "test/a/x", "test/b/x"],
  ["app/[id]/page.tsx", "app/[id]/page.tsx", "app/i/page.tsx"],
  ["app/(shop)/[...slug]/**", "app/(shop)/[...slug]/page.tsx", "app/shop/s/page.tsx"],
  ["app/\\[id\\]", "app/[id]/page.tsx", "app/d/page.tsx"],
  ["pages/[id].*", "pages/[id].tsx", "pages/id.tsx"],
  ["src/*.[jt]s", "src/a.ts", "src/a.cs"],
  ["src/*.[!j]s", "src/a.ts", "src/a.js"],
  ["**/?(*.)+(spec|test).[jt]s?(x)", "src/a.spec.tsx", "src/aspec.ts"],
  ["docs/e\u0301", "docs/é/a.md", "docs/e/a.md"],
])("%s owns %s, and not %s", (pattern, inside, outside) => {
  expect([owns([pattern], inside), owns([pattern], outside)]).toEqual([true, false]);
});

test("a name matches what picomatch says", () => {
  const text = (...parts) =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 2 }).map((each) => each.join(""));
  const globs = fc.array(text("a", "b", ".", "?", "[ab]"), { minLength: 4, maxLength: 6 });
  const names = fc.array(text("a", "b", "."), { minLength: 4, maxLength: 10 });
  let matched = 0;
  fc.assert(
    fc.property(globs, names, fc.constantFrom("", "*"), (pieces, letters, end) => {
      const [glob, name] = [`x${pieces.join("*")}${end}`, `x${letters.join("")}`];
      const expected = picomatch.isMatch(name, glob, { dot: true });
      matched += Number(expected);
      expect(matches([glob], name)).toBe(expected);
    }),
    { seed: 1, numRuns: 1000 },
  );
  expect(matched).toBeGreaterThan(30);
});

test.each(["*a".repeat(40), "{a,a}".repeat(40), "?(a)".repeat(40), "{*a,a*}".repeat(40)])(
  "a glob that no regular expression would finish: %#",
  (glob) => {
    expect(["a".repeat(250), `${"a".repeat(250)}b.`].map((name) => owns([`${glob}*b?`], name))).toEqual([false, true]);
    expect(owns(["*(*a)b?"], "a".repeat(250))).toBe(false);
  },
);

test("no patterns own nothing, and ! takes paths away", () => {
  expect(owns([], "a")).toBe(false);
  expect(["src/a", "src/b"].map((path) => owns(["src", "!src/b"], path))).toEqual([true, false]);
});

test.each([
  ["db/migrations/002_tax.sql", "db/migrations/003_gift.sql", []],
  ["src/generated/a.ts", "src/generated/deep/b.ts", []],
  ["package.json", "package-lock.json", []],
  ["web/yarn.lock", "web/package.json", []],
  ["core/src/A.java", "core/src/B.java", ["core"]],
])("%s and %s are one unit", (a, b, units) => {
  expect(owns([a], b, units)).toBe(true);
  expect(matches([a], b)).toBe(false);
  expect(overlap([a], [b], units)).toEqual([a]);
});

test("packages of a workspace share its lockfile, and not its manifest", () => {
  expect(overlap(["packages/a/package.json"], ["packages/b/package.json"])).toHaveLength(1);
  expect(owns(["packages/a/package.json"], "package.json")).toBe(false);
});

test.each([
  ["src/coupon/**", "src/tax/**"],
  ["src/coupon", "src/coupons"],
  ["src/*.ts", "src/tax/**"],
  ["test/coupon*.test.ts", "test/tax*.test.ts"],
  ["**/*.md", "**/*.ts"],
  ["src/{a,b}/**", "src/{c,d}/**"],
  ["app/[id]/**", "app/[slug]/**"],
])("%s and %s can run side by side", (a, b) => {
  expect(overlap([a], [b])).toEqual([]);
});

test("two lists that own one path always overlap", () => {
  const names = ["a", "ab", "a.ts", "[a]", "migrations", "package.json", "yarn.lock"];
  const globs = ["*", "**", "a*", "*b", "*.ts", "?", "{a,ab}", "[a]*", "**.ts", "!(b)*"];
  const joined = (parts: string[]) =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 3 }).map((each) => each.join("/"));
  const patterns = fc.array(joined([...names, ...globs]), { minLength: 1, maxLength: 2 });
  const paths = names.flatMap((a) => [a, ...names.flatMap((b) => [`${a}/${b}`, `${a}/${b}/a.ts`])]);
  let shared = 0;
  fc.assert(
    fc.property(patterns, patterns, fc.constantFrom([], ["ab"]), (a, b, units) => {
      if (!paths.some((path) => owns(a, path, units) && owns(b, path, units))) return;
      shared++;
      expect(overlap(a, b, units)).not.toEqual([]);
      expect(overlap(b, a, units)).not.toEqual([]);
    }),
    { seed: 1, numRuns: 1500 },
  );
  expect(shared).toBeGreaterThan(200);
});
