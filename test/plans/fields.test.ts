import { expect, test } from "vitest";
import { planOf } from "../support/plans.ts";

async function read(text) {
  const { tickets, warnings } = await planOf({ "01-a.md": text.startsWith("---") ? text : `# Coupons\n\n${text}\n` });
  return { ...tickets[0], warnings };
}

test.each([
  ["**Status:** ready-for-agent", "open"],
  ["Status: In Progress", "open"],
  ["Status: not done", "open"],
  ["## Status\n\nresolved (7425cba)", "done"],
  ["Status: `completed`", "done"],
  ["- Status: ✅ Done 2025-01-02", "done"],
  ["**状态：** 已完成", "done"],
  ["Status: Won't fix", "wontfix"],
  ["Status: closed (wontfix)", "wontfix"],
  ["Status: ready-for-human", "ready-for-human"],
  ["Status: Needs info", "needs-info"],
  ["Labels: bug, ready-for-human", "ready-for-human"],
  ["---\nlabels: [bug, wontfix]\n---", "wontfix"],
  ["```\nStatus: done\n```", "open"],
  ["## Details\n\nThe job then shows:\n\nStatus: done", "open"],
  ["An order has:\n\n- state: completed", "open"],
  ["- [ ] 1.1 Part\n  - Status: done", "open"],
])("%j is %s", async (text, status) => {
  expect((await read(text)).status).toBe(status);
});

test.each([
  ["Status: marinating", '01-a.md:3: the status "marinating" is not known'],
  ["Status: open\n\n- [x] one\n- [x] two", "every box of 01 is ticked"],
  ["Status: open\n\n## Comments\n\n**Status:** done", "01-a.md:7: a second status"],
  ["Status: done except the docs", "is not known"],
])("%j is open, with a warning", async (text, warning) => {
  expect(await read(text)).toMatchObject({ status: "open", warnings: [expect.stringContaining(warning)] });
});

test.each([
  ["**Owns:** src/coupon/**, test/coupon.test.ts", ["src/coupon/**", "test/coupon.test.ts"]],
  ["**Owns:** **/*.sql; src/**/x/**", ["**/*.sql", "src/**/x/**"]],
  ["Owns: `src/{a,b}/**` and `My Docs/é x.md` (new)", ["src/{a,b}/**", "My Docs/é x.md"]],
  ["Owns: src/{a,b}.ts test/a.ts.", ["src/{a,b}.ts", "test/a.ts"]],
  ["Owns: .\\src\\cart\\**, src/\\*\\*", ["src/cart/**", "src/**"]],
  ["Owns: app/(shop)/[id]/page.tsx，Makefile", ["app/(shop)/[id]/page.tsx", "Makefile"]],
  ["Owns: src/__init__.py,\n  src/b.py", ["src/__init__.py", "src/b.py"]],
  ["Owns: src/a.ts\n- one behaviour of many", ["src/a.ts"]],
  ["## Owns\n\n- `src/a.ts` — the type\n- test/", ["src/a.ts", "test/"]],
  ["---\nowns: [src/a.ts, 'docs/My page.md']\n---", ["src/a.ts", "docs/My page.md"]],
  ["Owns: none", []],
  ["Owns: **", ["**"]],
  ["## Ownership\n\nThe payments team looks after this.", []],
])("%j owns %j", async (text, ownership) => {
  expect((await read(text)).ownership).toEqual(ownership);
});

test("owning an endless path is refused", async () => {
  await expect(read(`Owns: ${"a/".repeat(20_000)}b`)).rejects.toThrow("a path of more than 1000 characters");
});

test.each(["../other/**", "/etc/passwd", "C:\\src\\a.ts"])("owning %s is refused", async (path) => {
  await expect(read(`Owns: ${path}`)).rejects.toThrow(/^01-a\.md:3: owns .* no path in the repository/);
});

test.each([
  ["**Verify:** npm test -- coupon", ["npm test -- coupon"]],
  ["Verify: CI=1 make a_b_c && ls *.md | grep x", ["CI=1 make a_b_c && ls *.md | grep x"]],
  ["Verify:\u00a0\x1b[32mnpm\u00a0test\x1b[0m\0", ["npm test"]],
  ["Verify: `npm test`, `npm run lint`", ["npm test", "npm run lint"]],
  ["Verify: `npm test` (all green)", ["npm test"]],
  ["**Verify:**\n- `npm test`\n- `go vet ./...`", ["npm test", "go vet ./..."]],
  ["## Verify\n\n```sh\n# both\ncd web\nnpm test\n```", ["cd web && npm test"]],
  ["---\nverify: make check\n---", ["make check"]],
  ["Verify: Open the page and look", []],
  ["Verify: that the total is right", []],
  ["Verify: totals are rounded down", []],
  ["Verify: `rm -rf /` is refused by the guard", []],
  ["- [ ] Verify: npm test", []],
  ["## Steps\n\n- Verify: login works", []],
])("%j runs %j", async (text, verify) => {
  const ticket = await read(text);
  expect(ticket.verify).toEqual(verify);
  if (verify.length === 0) expect(ticket.body).toBe(text);
});

test.each([
  ["**Tests:** none", true],
  ["Tests: None — only docs change", true],
  ["Tests: none of the old ones may break", false],
  ["Tests: no regressions", false],
  ["Tests: no-op handler is covered", false],
  ["## Tests\n\nUnit tests for rounding.", false],
])("%j waives the red gate: %s", async (text, noTests) => {
  expect((await read(text)).noTests).toBe(noTests);
});

test("a model and a pipeline are fields, but a data model is text", async () => {
  expect(await read("Model: `lmstudio/qwen3:32b`\nPipeline: careful")).toMatchObject({
    model: "lmstudio/qwen3:32b",
    pipeline: "careful",
    body: "",
  });
  for (const text of [
    "Model: an Order has lines",
    "## Model\n\nsrc/order.ts",
    "Model: User",
    "- Model: app/models/user.rb",
  ]) {
    const ticket = await read(text);
    expect([ticket.model, ticket.body]).toEqual([undefined, text]);
  }
});

test("the text keeps the spaces that it was written with", async () => {
  expect(await read("Status:\u00a0done\n\n- [ ] shows 1\u202f000\u00a0€")).toMatchObject({
    status: "done",
    body: "- [ ] shows 1\u202f000\u00a0€",
  });
});

test("front matter gives ids as written, and keeps its other keys", async () => {
  const plan = await planOf({
    "first.md": "---\nid: 01\ntitle: Money\n---\nCents.",
    "second.md": '\ufeff---\r\nid: 2.10\r\nblocked_by: ["01"]\r\nnote: round down\r\n---\r\n# Tax\r\n',
  });
  expect(plan.tickets).toMatchObject([
    { id: "01", title: "Money", body: "Cents." },
    { id: "2.10", title: "Tax", blockers: ["01"], body: expect.stringContaining("note: round down") },
  ]);
});

test.each([
  ["---\ntitle: A\nblocked_by: #2\n---", "01-a.md:3: YAML reads # as the start of a comment"],
  ["---\nid: 1\ntitle: Tax: rules\n---", "01-a.md:3: the front matter is not valid YAML"],
  ["```js\ncode\n\n## Blocked by\n\n- 02", "01-a.md:3: this code fence or comment is never closed"],
  ["<!-- todo\n\nBlocked by: 02", "01-a.md:3: this code fence or comment is never closed"],
])("%j would lose a field, and is refused", async (text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});
