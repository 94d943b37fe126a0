import { join } from "node:path";
import { expect, test } from "vitest";
import { readSettings } from "../../src/store/settings-file.ts";
import { scratchFolder, writeFiles } from "../support/repository.ts";

function read(text, defaults = null) {
  const dir = scratchFolder();
  writeFiles(dir, { ".pi/piroom.yaml": text, "agent/piroom.yaml": defaults });
  return readSettings(dir, join(dir, "agent"));
}

test("the repository's settings go over the user's, key by key", () => {
  const settings = read(
    "verify: [make check]\nbudget: { ticket: { usd: 2 } }",
    "jobs: 2\nverify: [a, b]\nbudget: { ticket: { steps: 9 } }",
  );
  expect(settings).toMatchObject({ jobs: 2, verify: ["make check"], budget: { ticket: { usd: 2, steps: 9 } } });
});

test("a file saved on Windows or typed loosely reads as a clean one", () => {
  const clean = read("jobs: 2\nverify: [npm test]\ntimeouts: { tool: 90s }\nservers: { box: }\n");
  expect(
    read('\ufeff---\r\njobs: "2"  \r\nsetup:\r\nverify: npm test\r\ntimeouts:\r\n  tool: 90\r\nservers:\r\n  box:\r\n'),
  ).toEqual(clean);
  expect(clean).toMatchObject({ timeouts: { tool: 90_000 }, servers: { box: null } });
  expect(read("jobs:\u00a02\nverify:\n\u00a0\u00a0- npm\u00a0test")).toMatchObject({ jobs: 2, verify: ["npm test"] });
  expect(read("# nothing yet\n").jobs).toBe(4);
});

test.each([
  ["jobs: 2\nverfy: [x]", /piroom\.yaml:2: there is no setting "verfy"\. Use one of: .*verify/],
  [
    "budget:\n  ticket:\n    dollars: 5",
    /:3: there is no setting "budget\.ticket\.dollars"\. Use one of: steps, tokens, usd, time/,
  ],
  ["\njobs: many", /:2: jobs: expected a whole number/],
  ["```yaml\njobs: 2\n```", /is inside a Markdown code fence/],
  ["jobs: true", /:1: jobs: expected a whole number/],
  ["model: qwen", /:1: model: expected PROVIDER\/ID/],
  ["jobs: 1\njobs: 2", /:2: this is not valid YAML/],
  ["verify:\n  - echo a: b", /:2: verify\.0: expected text; put quotes/],
  [
    "pipeline:\n  nodes:\n    - { id: a, role: x }\n    - { id: b, role: x, depends_on: [c] }",
    /:4: .*there is no node "c" \(a, b exist\)/,
  ],
  [
    "pipeline:\n  nodes:\n    - id: a\n      role: x\n      depends_on: [b]\n    - { id: b, role: x, depends_on: a }",
    /:5: .*"a" is in a cycle/,
  ],
  [`notify: ${"x".repeat(300_000)}`, /the limit is 256 KB/],
])("a mistake is refused with its line: %.40s", (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test("a misspelt role or file name is refused, not passed over", () => {
  expect(() => read("roles: { reviwer: { model: a/b } }")).toThrow(/no role "reviwer".*reviewer/);
  const pipeline = "pipeline: { nodes: [{ id: coder, role: x }] }";
  expect(read("roles: { coder: { model: a/b } }", pipeline).roles.coder.model).toBe("a/b");
  expect(read("jobs: 2", "roles: { coder: { model: a/b } }").jobs).toBe(2);
  const dir = scratchFolder();
  writeFiles(dir, { ".pi/piroom.yml": "jobs: 2" });
  expect(() => readSettings(dir, dir)).toThrow("piroom.yml: piroom reads piroom.yaml");
});
