import { expect, test } from "vitest";
import { openGates } from "../support/gates.ts";

const manifest = (scripts: object) => JSON.stringify({ scripts });
const SCRIPTS = { test: "npm run unit && sh scripts/check.sh", unit: "node --test", start: "node src/cart.js" };
const TESTS = 'test("adds", () => {});\ntest("rounds", () => {});\n';
const shop = {
  "package.json": manifest(SCRIPTS),
  "scripts/check.sh": "node tools/size.js\n",
  "tools/size.js": "// size\n",
  "src/cart.js": "// cart\n",
  "src/tax/rate.js": "// the rate of tax\n",
  "test/cart.test.js": TESTS,
};

test("a change outside Owns fails until it is widened; no Owns allows anything", async () => {
  const { scope } = await openGates(shop);
  const change = { "src/coupon/a.js": "1", "src/cart.js": "2" };
  const ownership = ["src/coupon/"];
  expect(await scope(change, { ownership })).toMatchObject({ ok: false, paths: ["src/cart.js"], mustMend: false });
  expect(await scope(change, { ownership, widened: ["src/cart.js"] })).toMatchObject({ ok: true, summary: "2 files" });
  expect(await scope(change)).toMatchObject({ ok: true, risks: [] });
  const moved = { "src/tax/rate.js": null, "src/coupon/rate.js": shop["src/tax/rate.js"] };
  expect((await scope(moved, { ownership })).paths).toEqual(["src/tax/rate.js"]);
});

test("a workspace's lockfile goes with an owned manifest, and only with one", async () => {
  const { scope } = await openGates(shop);
  const ownership = ["web/**"];
  expect((await scope({ "web/package.json": "{}", "yarn.lock": "1" }, { ownership })).ok).toBe(true);
  expect((await scope({ "web/a.js": "1", "yarn.lock": "1" }, { ownership })).paths).toEqual(["yarn.lock"]);
});

test("no change, and conflict markers, must be mended", async () => {
  const { scope } = await openGates(shop);
  expect(await scope({})).toMatchObject({ ok: false, mustMend: true });
  const conflicts = ["src/cart.js"];
  const marked = { "src/cart.js": "<<<<<<< ours\r\na\r\n=======\r\nb\r\n>>>>>>> theirs\r\n" };
  expect(await scope(marked, { conflicts })).toMatchObject({ ok: false, mustMend: true, paths: conflicts });
  expect((await scope({ "src/cart.js": "a\n=======\n" }, { conflicts })).ok).toBe(true);
});

test.each([
  ["a weakened test script", { "package.json": manifest({ ...SCRIPTS, unit: "true" }) }, ["dependencies", "checks"]],
  [
    "a new pretest script",
    { "package.json": manifest({ ...SCRIPTS, pretest: "rm -r test" }) },
    ["dependencies", "checks"],
  ],
  ["another script", { "package.json": manifest({ ...SCRIPTS, start: "x" }) }, ["dependencies"]],
  ["a script that the checks run", { "scripts/check.sh": "exit 0\n" }, ["checks"]],
  ["a script that that script runs", { "tools/size.js": "" }, ["checks"]],
  ["a deleted test file", { "test/cart.test.js": null }, ["removed-tests"]],
  ["a test file put aside", { "test/cart.test.js": null, "test/cart.test.js.bak": TESTS }, ["removed-tests"]],
  ["a deleted test", { "test/cart.test.js": TESTS.replace("rounds", "is new") }, ["removed-tests"]],
  ["a renamed test file", { "test/cart.test.js": null, "test/basket.test.js": TESTS }, []],
  ["a migration", { "db/migrations/1.sql": "" }, ["database"]],
])("the risks of %s", async (_, change, kinds) => {
  const { scope } = await openGates(shop);
  expect((await scope(change)).risks.map(({ kind }) => kind)).toEqual(kinds);
});
