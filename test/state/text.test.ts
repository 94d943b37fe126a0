import { expect, test } from "vitest";
import { judgeReview } from "../../src/gates/review.ts";
import { codeSpan, listSome, shorten, startOf } from "../../state/text.ts";

test("a cut never leaves half of a character", () => {
  expect(startOf("ab😀c", 3)).toBe("ab");
  expect(startOf("ab😀c", 4)).toBe("ab😀");
  expect(shorten("ab😀cd", 4)).toBe("ab…");
  expect(shorten("abcd", 4)).toBe("abcd");
  const findings = [{ severity: "blocking", text: `${"x".repeat(199)}😀` }];
  expect(judgeReview("tree", { verdict: "request_changes", findings }).summary).toMatch(/: x{199}$/);
});

test("a long list counts the rest", () => {
  expect(listSome(["a", "b"], 2)).toBe("a, b");
  expect(listSome(["a", "b", "c", "d"], 2)).toBe("a, b and 2 more");
});

test("backticks cannot end a code span", () => {
  expect(codeSpan("npm test")).toBe("`npm test`");
  expect(codeSpan("echo ``a`")).toBe("``` echo ``a` ```");
});
