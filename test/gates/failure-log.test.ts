import { expect, test } from "vitest";
import { FailureLog, fromFirstFailure } from "../../src/gates/failure-log.ts";

function excerpt(output: string) {
  const log = new FailureLog("/scratch/é 1");
  for (let at = 0; at < output.length; at += 1001) log.add(output.slice(at, at + 1001));
  return log.text();
}

const lines = (count: number, line: string) => Array.from({ length: count }, (_, n) => `${line} ${n}\n`).join("");

test.each([
  ["node:test", "not ok 7 - rounds down\n  ---\n  error: |-\n    110 !== 90\n"],
  ["jest", "  \x1b[1m● cart › rounds down\x1b[22m\r\n\r\n    Expected: 90\r\n    Received: 110\r\n"],
  ["vitest", " FAIL  test/cart.test.ts > rounds down\nexpected 110 to be 90\n"],
  ["pytest", "______ test_discount ______\n\n>   assert discount(100, 10) == 90\nE   assert 110 == 90\n"],
  ["cargo", "---- works stdout ----\nassertion `left == right` failed\n  left: 110\n right: 90\n"],
  ["go", "--- FAIL: TestDiscount (0.00s)\n    discount_test.go:7: got 110\n"],
  ["Maven", "[ERROR] shop.CartTest.works -- Time elapsed: 0.1 s <<< FAILURE!\nexpected: <90> but was: <110>\n"],
  ["Gradle", "CartTest > works() FAILED\n    expected: <90> but was: <110>\n"],
  ["tsc", "src/cart.ts(110,3): error TS2304: Cannot find name 'x'.\n"],
])("a %s failure in the middle of a long log is kept, with the log's end", (_, failure) => {
  const noise = lines(3000, "12:00 ERROR an expected error, logged by a passing test").replaceAll("110", "");
  const text = excerpt(`${noise}${failure}${noise}the end`);
  expect(text).toContain("110");
  expect(text).toMatch(/^\[… \d+ lines\].*the end$/s);
  expect(text).not.toContain("\x1b");
  expect(text.length).toBeLessThan(9000);
});

test("a short log is kept whole, less the runner's own stack frames", () => {
  const output =
    "Error: no\n    at total (src/cart.js:3:9)\n    at Test.run (node:internal/test_runner/test:796:25)\nend\n";
  expect(excerpt(output)).toBe("Error: no\n    at total (src/cart.js:3:9)\nend");
});

test("paths are the project's, not the scratch worktree's", () => {
  expect(excerpt("/scratch/é 1/src/a.js:3 file:///scratch/%C3%A9%201/test/a.js")).toBe("src/a.js:3 test/a.js");
});

test("an unknown tool's error is found by its word", () => {
  expect(excerpt(`${lines(2000, "step")}fatal: no such table\n${lines(2000, "step")}`)).toContain("no such table");
});

test("endless failures, or one endless line, stay bounded", () => {
  expect(excerpt(lines(20_000, "not ok")).length).toBeLessThan(9000);
  expect(excerpt("x".repeat(2_000_000)).length).toBeLessThan(500);
});

test("a log can be shown from its first failure, if it names one", () => {
  expect(fromFirstFailure(`${lines(50, "ok")}not ok 51 adds\n# fail 1`)).toBe(
    "[…]\nok 48\nok 49\nnot ok 51 adds\n# fail 1",
  );
  expect(fromFirstFailure(lines(50, "ok"))).toBe(lines(50, "ok"));
});
