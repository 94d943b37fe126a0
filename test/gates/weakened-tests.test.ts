import { expect, test } from "vitest";
import { weakenedTests } from "../../src/gates/weakened-tests.ts";

const js = (name: string) => `test("${name}", () => {});\n`;
const py = (name: string) => `def test_${name}():\n    pass\n`;
const go = (name: string, body = "") => `func Test${name}(t *testing.T) {\n${body}}\n`;
const rust = (name: string, mark = "") => `    #[test]\n${mark}    fn ${name}() {}\n`;
const java = (name: string) => `  @Test\n  void ${name}() {}\n`;

test.each([
  ["replaced by another", js("a"), js("b")],
  ["commented out", js("a"), `// ${js("a")}`],
  ["in a block comment", js("a"), `/*\n${js("a")}*/`],
  ["skipped", js("a"), js("a").replace("test", "test.skip")],
  ["skipped by an option", js("a"), js("a").replace(", ", ", { skip: true }, ")],
  ["shut out by .only", js("a"), js("a") + js("b").replace("test", "it.only")],
  ["emptied", 'test("a", () => {\n  expect(a).toBe(1);\n});', 'test("a", () => {\n});'],
  ["removed in Python", py("a") + py("b"), py("b")],
  ["marked in Python", py("a"), `@pytest.mark.xfail\n${py("a")}`],
  ["removed in Go", go("A"), go("B")],
  ["skipped in Go", go("A"), go("A", "\tt.Skip()\n")],
  ["removed in Rust", rust("a"), rust("b")],
  ["ignored in Rust", rust("a"), rust("a", "    #[ignore]\n")],
  ["without its annotation", java("a"), java("a").replace("@Test", "")],
  ["disabled in Java", java("a"), `  @Disabled\n${java("a")}`],
])("a test that is %s is found", (_, before, after) => {
  expect(weakenedTests([{ path: "t", before, after }])).toEqual(["t"]);
});

test("tests that are added, reformatted, moved or already skipped are not", () => {
  const skipped = 'it.skip("old", () => {});\n';
  expect(
    weakenedTests([
      { path: "a", before: js("a") + js("moved") + skipped, after: `test(\r\n  'a',\r\n() => {});\r\n${skipped}` },
      { path: "b", before: "", after: js("moved") + js("new") },
    ]),
  ).toEqual([]);
});
