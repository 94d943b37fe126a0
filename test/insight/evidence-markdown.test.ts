import fc from "fast-check";
import { marked } from "marked";
import { expect, test } from "vitest";
import { evidenceMarkdown } from "../../src/insight/evidence-markdown.ts";
import { readReport } from "../../src/insight/read-report.ts";
import { reportMarkdown } from "../../src/insight/report-markdown.ts";
import { Mask } from "../../src/store/mask.ts";
import { openLog, passed, storedRun, storedTicket, story } from "../support/event-story.ts";
import { scratchFolder } from "../support/repository.ts";

const PIECES = [
  ...["[a](http://example.com)", "![b](c)", "<img src=x>", "<!--", "@someone", "#12", "GH-12", "www.example.com"],
  ...[
    "a@example.com",
    "`",
    "```",
    "|",
    "\\",
    "\n\n# ",
    "\n- ",
    "1. ",
    "**",
    "_",
    "~~",
    "&amp;",
    "$x$",
    ":tada:",
    " ",
    "word",
  ],
];

function runSaying(text: string) {
  const findings = [{ severity: "advisory", text, file: text, line: 1 }];
  const evidence = [passed("review", { summary: text, findings, commands: [{ command: text, exit: 0, ms: 1 }] })];
  const files = [{ path: text, status: "added", added: 1, removed: 0 }];
  const ticket = storedTicket({ title: text, reason: text, evidence, files, risks: [{ kind: text, path: text }] });
  return storedRun({ evidence, reason: text, tickets: [ticket] });
}

/** The elements of the page, and its words outside code. */
function rendered(markdown: string) {
  const html = marked.parse(markdown).replace(/<code>[^<]*<\/code>/g, "");
  return { tags: html.match(/<[^>]*>/g), words: html.replace(/<[^>]*>|&#39;/g, "") };
}

test("whatever a model writes stays text in a pull request", () => {
  const plain = rendered(evidenceMarkdown(runSaying("word")));
  const texts = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 5 }).map((parts) => parts.join(""));
  const staysText = fc.property(
    texts.filter((text) => text.trim() !== ""),
    (text) => {
      const { tags, words } = rendered(evidenceMarkdown(runSaying(text)));
      expect(tags).toEqual(plain.tags);
      expect(words).not.toMatch(/@|#\d|GH-|example|:tada:|\$x/);
    },
  );
  fc.assert(staysText, { seed: 1, numRuns: 200 });
});

test("and in a report, tables included", async () => {
  const page = async (text: string) => {
    const dir = scratchFolder();
    const told = story();
    told.step({ model: text }, () => told.call(text, {}));
    openLog(dir).writeAll(told.events);
    return rendered(reportMarkdown(await readReport(dir, runSaying(text))));
  };
  const { tags, words } = await page(`${PIECES.join("")}\\|`);
  expect(tags).toEqual((await page("word")).tags);
  expect(words).not.toMatch(/@|example/);
});

test("a pull request is masked, says when no person looked, and fits GitHub's limit", () => {
  const mask = new Mask();
  mask.add(["my_s3cret`value"]);
  const [ticket] = runSaying("leaked my_s3cret`value").tickets;
  const text = evidenceMarkdown(storedRun({ tickets: Array(500).fill({ ...ticket, acceptedBy: "auto" }) }), mask);
  expect(text).not.toContain("s3cret");
  expect(text).toMatch(/no person looked.*The rest is too long/s);
  expect(text.length).toBeLessThan(65_536);
});
