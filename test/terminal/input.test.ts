import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { InputDecoder } from "../../src/terminal/input.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A number among the chunks is a pause, in milliseconds. */
function decode(...chunks) {
  const inputs = [];
  const decoder = new InputDecoder((input) => inputs.push(input.kind === "key" ? input.name : input));
  for (const chunk of [...chunks, 1000]) {
    if (typeof chunk === "number") vi.advanceTimersByTime(chunk);
    else decoder.feed(chunk);
  }
  return inputs;
}

const INPUTS = [
  ["a", "a"],
  ["G", "G"],
  ["?", "?"],
  [" ", "space"],
  ["\r", "enter"],
  ["\t", "tab"],
  ["\x7f", "backspace"],
  ["\x10", "ctrl+p"],
  ["\x1a", "ctrl+z"],
  ["\x1b[A", "up"],
  ["\x1bOB", "down"],
  ["\x1b[Z", "shift+tab"],
  ["\x1b[5~", "pageUp"],
  ["\x1b[1~", "home"],
  ["\x1b[1;5C", "ctrl+right"],
  ["礼", "礼"],
  ["🎉", "🎉"],
  ["\x1b[200~a\r\x1b[A\x1b\x1b[Bq\x1b[201~", { kind: "paste", text: "a\r\x1b[A\x1b\x1b[Bq" }],
  ["\x1b[<64;3;4M", { kind: "wheel", by: -1 }],
  ["\x1b[<0;120;4M", { kind: "click", x: 119, y: 3 }],
];

test.each(INPUTS)("%j is %j", (bytes, input) => {
  expect(decode(bytes)).toEqual([input]);
});

test("keys are the same however their bytes are joined or split", () => {
  const cuts = fc.array(fc.boolean(), { minLength: 7, maxLength: 7 });
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...INPUTS)), cuts, (inputs, cut) => {
      const characters = [...inputs.map(([bytes]) => bytes).join("")];
      const chunks = characters.map((character, index) => (cut[index % 7] ? `\0${character}` : character));
      const pieces = chunks.join("").split("\0").filter(Boolean);
      expect(decode(...pieces.flatMap((piece) => [piece, 10]))).toEqual(inputs.map(([, input]) => input));
    }),
    { seed: 5 },
  );
});

test("Escape alone is Escape, also twice and before an arrow", () => {
  expect(decode("\x1b", 100, "a")).toEqual(["escape", "a"]);
  expect(decode("\x1b\x1b\x1b[A")).toEqual(["escape", "escape", "up"]);
});

test("an arrow that a slow link splits is still an arrow", () => {
  expect(decode("\x1b[", 300, "A")).toEqual(["up"]);
});

test("a paste that takes its time is still one paste", () => {
  expect(decode("\x1b[200~a", 5000, "y\x1b", 5000, "[201~")).toEqual([{ kind: "paste", text: "ay" }]);
});
