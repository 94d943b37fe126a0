// Sanitising, measuring, wrapping, streaming and painting text.
import { visibleWidth } from "@mariozechner/pi-tui/dist/utils.js";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { abilitiesOf } from "../../src/terminal/abilities.ts";
import { widthOf } from "../../src/terminal/cells.ts";
import { chop, clip, exactly, unstyled, wrap } from "../../src/terminal/lines.ts";
import { MarkdownFlow, markdownBlocks } from "../../src/terminal/markdown.ts";
import { Pager } from "../../src/terminal/pager.ts";
import { Painter } from "../../src/terminal/painter.ts";
import { reveal, sanitize } from "../../src/terminal/sanitize.ts";
import { bad, muted, plain, selected, strong } from "../../src/terminal/style.ts";
import { ATTACK, controlsIn } from "../support/escapes.ts";
import { headlessTerminal } from "../support/terminal.ts";

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 5 });
const joined = (pieces, maxLength = 30) => fc.array(pieces, { maxLength, size: "max" }).map((all) => all.join(""));
const styled = (...words) =>
  joined(
    fc
      .tuple(fc.constantFrom(plain, plain, strong, muted, bad, selected), fc.constantFrom(...words))
      .map(([style, word]) => style(word)),
  );
const line = styled("a", "word", " ", "礼品", "é", "e\u0301", "🎉", "👩‍👩‍👧", "🇩🇪", "─");

describe("sanitising", () => {
  test("keeps the words, tabs and line breaks", () => {
    expect(sanitize("\x1b[31mred\x1b[0m\tשלום 👩‍👩‍👧\r\n50%\r100%")).toBe("red\tשלום 👩‍👩‍👧\n50%\n100%");
  });

  test("lets no unfinished sequence swallow what follows", () => {
    expect(sanitize("\x1b]52;c;\nrm -rf build\x07")).toContain("rm -rf build");
  });

  test("leaves no control character, however the pieces are put together", () => {
    holds(joined(fc.constantFrom(...ATTACK, "\x1b[", "\x1b]", "\x1bP", "\x1b[2J")), (text) => {
      expect([...controlsIn(sanitize(text)), ...controlsIn(reveal(text))]).toEqual([]);
    });
  });
});

describe("lines", () => {
  test("are as wide as pi-tui says", () => {
    holds(line, (text) => void expect(widthOf(text)).toBe(visibleWidth(text)));
  });

  test("are cut and wrapped to fit, and wrapping loses nothing", () => {
    const letters = (text) => unstyled(text).replaceAll(" ", "");
    holds(line, fc.integer({ min: 2, max: 30 }), (text, width) => {
      expect(widthOf(exactly(text, width))).toBe(width);
      const rows = [clip(text, width), ...wrap(text, width), ...chop(text, width)];
      expect(Math.max(...rows.map(widthOf))).toBeLessThanOrEqual(width);
      expect(letters(wrap(text, width).join(""))).toBe(letters(text));
      expect(unstyled(chop(text, width).join(""))).toBe(unstyled(text));
    });
  });
});

test("Markdown that streams in ends as it would have been shown whole", () => {
  const pieces = fc.constantFrom("word ", "**b**", "`c`", "\n", "\n\n", "\r\n", "- ", "# ", "```", "1. ", "> ", "|");
  const rowsOf = (blocks) => blocks.flatMap((block) => block.rows(30));
  holds(joined(pieces), fc.integer({ min: 1, max: 9 }), (text, size) => {
    const flow = new MarkdownFlow();
    for (let at = 0; at < text.length; at += size) flow.add(text.slice(at, at + size)).blocks();
    expect(rowsOf(flow.blocks())).toEqual(rowsOf(markdownBlocks(text)));
  });
});

test("a pager lays out only what is near its window, however long the document", () => {
  let laidOut = 0;
  const block = (_, index) => ({ text: `line ${index}.`, rows: () => (++laidOut ? [`line ${index}.`] : []) });
  const blocks = Array.from({ length: 50_000 }, block);
  const pager = new Pager(() => blocks, { live: true });
  expect(pager.window(80, 20).at(-1)).toBe("line 49999.");
  pager.page(-1);
  expect(pager.window(80, 20).at(-1)).toBe("line 49981.");
  pager.needle = "line 123.";
  pager.find(1);
  expect(pager.window(80, 20).map(unstyled)).toContain("line 123.");
  expect(laidOut).toBeLessThan(150);
});

test("painting frame after frame leaves what writing the last one would", () => {
  const row = styled("a", "word", " ", " ".repeat(12), "礼品", "─").map((text) => clip(text, 40));
  const frame = fc.array(row, { maxLength: 3 }).map((rows) => rows.join("\n"));
  const [painted, written] = [headlessTerminal(40, 3), headlessTerminal(40, 3)];
  const painter = new Painter(40, 3, { colour: true, unicode: true });
  holds(frame, (next) => {
    painted.write(painter.paint(next));
    written.write(`\x1b[H\x1b[2J${next.replaceAll("\n", "\r\n")}`);
    expect(painted.cells()).toEqual(written.cells());
    expect(painter.paint(next)).toBe("");
  });
});

test("what follows an emoji is in its column, even where the terminal takes the emoji for narrow", () => {
  const terminal = headlessTerminal(10, 1);
  terminal.write(new Painter(10, 1, { colour: true, unicode: true }).paint("🎉🎉|"));
  expect(terminal.term.buffer.active.getLine(0).getCell(4).getChars()).toBe("|");
});

test.each([
  [{ TERM: "xterm-256color" }, true, true],
  [{ LANG: "en_US.utf8", NO_COLOR: "" }, true, true],
  [{ LANG: "en_US.UTF-8", LC_ALL: "C", NO_COLOR: "1" }, false, false],
  [{ TERM: "linux" }, true, false],
  [{ TERM: "vt100" }, false, false],
])("%j has colour: %s, and Unicode: %s", (env, colour, unicode) => {
  expect(abilitiesOf(env)).toEqual({ colour, unicode });
});
