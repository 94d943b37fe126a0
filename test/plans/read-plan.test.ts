import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readPlan } from "../../src/plans/read-plan.ts";
import { Refusal } from "../../state/refusal.ts";
import { graphOf, planFolder, planOf } from "../support/plans.ts";

describe("a folder", () => {
  const files = {
    "PRD.md": "# Cart\n",
    "notes.md": "Thoughts.",
    "issues/README.md": "# How we write tickets\n\nBlocked by: what comes first",
    "issues/01-money.md": "# 01 — Money\n\nCents.\n",
    "issues/2-tax.md": "# Tax\n\nBlocked by: 1\n",
    "issues/10-receipt.md": "Blocked by: 2\n",
    "issues/.10-receipt.md.swp": "x",
  };

  test.each(["", "issues", "PRD.md"])("reads the same from %j", async (path) => {
    const plan = await planOf(files, path);
    expect(plan).toMatchObject({ feature: "cart", spec: { path: "PRD.md", text: "# Cart\n" }, warnings: [] });
    expect(graphOf(plan)).toBe("01; 2<01; 10<2");
    expect(plan.tickets.map((ticket) => ticket.title)).toEqual(["Money", "Tax", "receipt"]);
    expect(Object.keys(plan.digests).sort()).toEqual([
      "PRD.md",
      "issues/01-money.md",
      "issues/10-receipt.md",
      "issues/2-tax.md",
    ]);
  });

  test("saved on Windows reads as a clean one", async () => {
    const windows = Object.entries(files).map(([name, text]) => [name, `\ufeff${text.replaceAll("\n", "\r\n")}`]);
    expect(await planOf(Object.fromEntries(windows))).toEqual({ ...(await planOf(files)), home: expect.any(String) });
  });

  test("says which files it leaves out", async () => {
    const plan = await planOf({
      ...files,
      "issues/ideas.md": "# Ideas",
      "issues/design.md": "Blocked by: 1",
      "issues/done/00-old.md": "# Old",
    });
    expect(plan.warnings).toEqual([
      expect.stringContaining("issues/ideas.md"),
      expect.stringContaining("issues/design.md"),
      expect.stringContaining("issues/done"),
    ]);
  });

  test.each([
    [{ "01-a.md": "Blocks: 02, 03", "02-b.md": "# B", "03-c.md": "Blocked by: 02" }, "01; 02<01; 03<01,02"],
    [{ "01-a.md": "# T1 — A", "02-b.md": "Blocked by: T1\n\n# T2 — B" }, "01; 02<01"],
    [{ "T001-a.md": "# A", "T002-b.md": "Depends on: 1" }, "T001; T002<T001"],
    [{ "task-1 - A.md": "---\nid: SHOP-1\n---", "task-1.2 - B.md": "---\ndependencies:\n  - SHOP-1\n---" }, "1; 1.2<1"],
    [{ "API-1.md": "# A", "UI-1.md": "Blocked by: API-1" }, "API-1; UI-1<API-1"],
    [{ "1-1-login.md": "# A", "1-2-logout.md": "Depends on: 1-1 — login" }, "1-1; 1-2<1-1"],
    [{ "TASK-M0-4.md": "# A", "TASK-M0-5-b.md": "- **Depends on:** TASK-M0-4" }, "M0-4; M0-5<M0-4"],
    [{ "sub-1-a.md": "# A", "sub-2-b.md": "Depends on: docs/sub-1-a.md" }, "1; 2<1"],
    [{ "03a-x.md": "# A", "03b-y.md": "Blocked by: 3a" }, "03a; 03b<03a"],
    [
      { "oauth2-login.md": "# Login", "add-2-factor.md": "# 2FA\nBlocked by: oauth2-login" },
      "add-2-factor<oauth2-login; oauth2-login",
    ],
    [{ "00-design.md": "# Design it", "01-spec.md": "# Write a spec" }, "00; 01<00"],
    [
      {
        "01-a.md": "# A",
        "02-b.md": "# B",
        "03-c.md": "# C",
        "README.md": "| # | Depends on |\n|-|-|\n| [03](03-c.md) | 01 |",
      },
      "01; 02; 03<01",
    ],
  ])("of %j is %s", async (written, graph) => {
    expect(graphOf(await planOf(written))).toBe(graph);
  });

  test("with no blockers anywhere runs in number order, and a finished ticket lets none jump the queue", async () => {
    const plan = await planOf({
      "1-a.md": "# A",
      "2-b.md": "Status: done",
      "9-c.md": "Status: wontfix",
      "10-d.md": "# D",
    });
    expect(graphOf(plan)).toBe("1; 2<1; 9<2; 10<1,2");
    expect(plan.warnings).toEqual([expect.stringContaining("one after another")]);
  });

  test("warns of a ticket that has no blockers field when others do", async () => {
    const plan = await planOf({ "1-a.md": "Blocked by: none", "2-b.md": "Blokced by: 1" });
    expect(plan.warnings).toEqual([expect.stringContaining('2-b.md:1: no "Blocked by" field in 2')]);
  });
});

describe("one file", () => {
  test.each([
    [
      "sections by title",
      "# Plan\n\n## Overview\nText\n## Money\n**Blocked by:** None\n## Tax\n**Blocked by:** Money\n## Notes\nMore",
      "01; 02<01",
    ],
    [
      "numbered sections in phases",
      "# Plan\n## Phase 1\n### 1. A\n### 2. B\nDepends on: 1\n## Phase 2\n### 3. C\n#### Blocked by\n- 1",
      "1; 2<1; 3<1",
    ],
    ["tickets as titles", "# Ticket 1: A\n## Blocked by\nNone\n# Ticket 2: B\n## Blocked by\n#1", "1; 2<1"],
    ["sections with numbered criteria", "## T1 A\n1. [ ] x\n2. [ ] y\n## T2 B\n1. [ ] z", "T1; T2<T1"],
    ["sections with subtasks", "## 1. A\n- [ ] 1.1 x\n- [ ] 1.2 y\n## 2. B\n- [ ] 2.1 z", "1; 2<1"],
    ["sections with subsections", "## 1. A\n### 1.1 x\n### 1.2 y\n### 1.3 y\n## 2. B", "1; 2<1"],
    [
      "sections whose titles sound like parts",
      "## Status page\nBlocked by: none\n\nText\n## Search criteria\nBlocked by: none\n## Testing\nBlocked by: Search criteria",
      "01; 02; 03<02",
    ],
    [
      "Kiro's list",
      "- [ ] 1. A\n  - [ ] 1.1 x\n    - _Requirements: 2.1_\n- [ ] 2. B\n- [ ] 2.1 y\n- [ ]* 3. C",
      "1; 2<1; 3<2",
    ],
    [
      "subtasks that wait",
      "- [ ] 1. A\n  - [ ] 1.1 x\n- [ ] 2. B\n  - [ ] 2.1 y\n  - [ ] 2.2 z\n    - Depends on: 2.1, 1.1",
      "1; 2<1",
    ],
    [
      "spec-kit's list",
      "## Phase 1: Setup\n- [ ] T001 A\n- [ ] T002 [P] B\n## Phase 2: Core\n- [ ] T003 [US1] C (depends on T001)",
      "T001; T002<T001; T003<T001,T002",
    ],
    ["a list with blockers in titles", "1. [ ] A\n2. [ ] B (depends on 1)\n3. [ ] C — blocked by 1", "1; 2<1; 3<1"],
    [
      "a list with fields",
      "1. **A**\n   - **Blocked by**: None\n2. **B**\n   - **Blocked by**: None\n3. **C**\n   - **Blocked by**: 1, 2",
      "1; 2; 3<1,2",
    ],
    [
      "a list with fields not indented",
      "1. A\nBlocked by: None\n\n2. B\n\nBlocked by: None\n\n3. C\n\nBlocked by: 1",
      "1; 2; 3<1",
    ],
    ["a list that Markdown numbers", "1. [ ] A\n1. [ ] B\n1. [ ] C", "1; 2<1; 3<2"],
    ["boxes with no numbers", "# To do\n\n- [ ] A\n-[ ] B\n- [] C", "01; 02<01; 03<02"],
    ["a table", "| ID | Title | Depends on |\n|---|---|---|\n| 1 | A | - |\n| 2 | B | 1 |\n| 3 | C | |", "1; 2<1; 3"],
    [
      "a table with other words",
      "| Nº | Tarea | Depende de |\n|-|-|-|\n| 1 | A | |\n| **Fase 2** | | |\n| 2 | B | 1 |",
      "1; 2<1",
    ],
    ["a table with no ids", "| Task | Depends on |\n|-|-|\n| Money | |\n| Tax | Money |", "01; 02<01"],
    [
      "a table of titles above sections",
      "| Task | Depends on |\n|-|-|\n| C | A |\n| B | |\n\n## 1. A\n## 2. B\n## 3. C",
      "1; 2; 3<1",
    ],
    ["headings with no space", "##任务一\n依赖：无\n##任务二\n依赖：任务一", "01; 02<01"],
    [
      "parts of one rank with their ticket",
      "## 1. A\n## Acceptance criteria\n- [ ] x\n## 2. B\n## 3. C\n## Blocked by\n1",
      "1; 2; 3<1",
    ],
    [
      "boxes with bold ids",
      "- [ ] **Task 1:** A\n- [ ] **Task 2:** B\n- [ ] **Task 3:** C\n  - **Depends on:** T1",
      "1; 2; 3<1",
    ],
    [
      "tasks with steps",
      "# Plan\n### Task 1: A\n- [ ] **Step 1: x**\n- [ ] **Step 2: y**\n### Task 2: B\n- [ ] **Step 1: z**",
      "1; 2<1",
    ],
    ["a table in Chinese", "| 编号 | 任务 | 依赖 |\n|---|---|---|\n| 01 | 甲 | 无 |\n| 02 | 乙 | 01 |", "01; 02<01"],
    [
      "a table above sections",
      "| # | Title | Blocked by |\n|-|-|-|\n| 3 | C | 1 |\n\n## 1. A\n## 2. B\n## 3. C",
      "1; 2; 3<1",
    ],
    [
      "a table below sections",
      "## 1. A\n## 2. B\n## 3. C\n## Dependencies\n| Task | Depends on |\n|-|-|\n| 2 | 1 |\n| 3 | 1 |",
      "1; 2<1; 3<1",
    ],
    [
      "a title before its ticket",
      "## Ticket 1\n**Title:** A\n**Blocked by:** -\n## Ticket 2\n**Blocked by:** Ticket 1",
      "1; 2<1",
    ],
    ["a single ticket", "# Add tax\n\n**Blocked by:** None\n\n- [ ] rounds\n- [ ] shows", "add-tax"],
    [
      "a single ticket with criteria",
      "# 07 — Tax\n\nText\n\n## Acceptance criteria\n\n1. [ ] rounds\n2. [ ] shows",
      "07",
    ],
    ["a single ticket of title and boxes", "# 07 — Tax\n\nText\n\n- [ ] rounds\n- [ ] shows", "07"],
  ])("of %s", async (_, text, graph) => {
    expect(graphOf(await planOf({ "add-tax.md": text }, "add-tax.md"))).toBe(graph);
  });

  test("keeps each ticket's text, and makes a spec of what is said to all", async () => {
    const plan = await planOf({
      "tasks.md": "# Plan\n\nUse cents.\n\n- [x] 1. **Money** in cents\n  - round down\n- [ ] 2. Tax\n",
    });
    expect(plan.tickets).toMatchObject([
      { title: "Money", status: "done", body: "**Money** in cents\n\n- round down" },
      { title: "Tax", status: "open", body: "" },
    ]);
    expect(plan.spec).toEqual({ path: "tasks.md", text: "# Plan\n\nUse cents.\n" });
  });

  test("may be the spec itself, if its tickets say what blocks them", async () => {
    const text = "# Cart\n\nUse cents.\n\n## Tickets\n\n### 1. Money\n\n### 2. Tax\n\nBlocked by: 1\n";
    const plan = await planOf({ "spec.md": text }, "spec.md");
    expect([graphOf(plan), plan.feature, plan.spec.text]).toEqual([
      "1; 2<1",
      "cart",
      "# Cart\n\nUse cents.\n\n## Tickets\n",
    ]);
    await expect(planOf({ "spec.md": text.replace("Blocked by: 1", "") }, "spec.md")).rejects.toThrow(
      "holds no tickets",
    );
  });

  test("takes Kiro's requirements and design as the spec", async () => {
    const plan = await planOf({ "requirements.md": "# Needs\n", "design.md": "# Design\n", "tasks.md": "- [ ] 1. A" });
    expect(plan.spec).toEqual({ path: "requirements.md", text: "# Needs\n\n# Design\n" });
  });

  test("warns of dependencies that belong to no ticket", async () => {
    const plan = await planOf({ "tasks.md": "## 1. A\n## 2. B\n## Dependencies\n\n2 comes before 1." });
    expect(plan.warnings[0]).toContain("tasks.md:3: these dependencies belong to no ticket");
  });
});

describe("Taskmaster's JSON", () => {
  const tasks = [
    { id: 1, title: "Money", status: "done", dependencies: [], subtasks: [{ id: 1, title: "Type" }] },
    { id: "2", title: "Tax", status: "deferred", details: "Dependencies: lodash", dependencies: ["1"] },
    { id: 3, title: "Receipt", dependencies: [2], subtasks: [{ id: 1, title: "Print", dependencies: ["1.1", 2] }] },
  ];

  test.each([{ tasks }, { master: { tasks }, empty: { tasks: [] } }, { cart: { tasks } }])("reads %#", async (json) => {
    const plan = await planOf(
      { ".taskmaster/tasks/tasks.json": JSON.stringify(json), ".taskmaster/docs/prd.txt": "PRD" },
      ".taskmaster",
    );
    expect(graphOf(plan)).toBe("1; 2<1; 3<1,2");
    expect(plan).toMatchObject({ feature: "cart", spec: { text: "PRD" } });
    expect(plan.tickets.map((ticket) => ticket.status)).toEqual(["done", "needs-info", "open"]);
    expect(plan.tickets[2].body).toContain("- [ ] 3.1 Print");
  });

  test.each([
    [
      JSON.stringify({ tasks: [tasks[0], { id: 2, title: "B", dependencies: [7] }] }, null, 1),
      /^tasks\.json:17: blocked by "7"/,
    ],
    ['{"tasks": [\n{"id": 1,}]}', /^tasks\.json:2: is not valid JSON/],
    [JSON.stringify({ a: { tasks }, b: { tasks } }), /several tags \(a, b\)/],
    ['{"tasks": [{"id": 1}]}', /needs an "id" and a "title"/],
    ['{"tasks": [{"id": 1, "title": "A", "dependencies": [null]}]}', /task 1's dependencies is null/],
    ["null", /holds no tasks/],
  ])("refuses %#", async (text, message) => {
    await expect(planOf({ "tasks.json": text })).rejects.toThrow(message);
  });
});

describe("is refused", () => {
  const many = Array.from({ length: 5001 }, (_, index) => `## ${index}. A`).join("\n");

  test.each([
    [
      "a cycle",
      { "1-a.md": "# A\nBlocked by: 3", "2-b.md": "Blocked by: 1", "3-c.md": "Blocked by: 2" },
      /^1-a\.md:2: .* 1 → 3 → 2 → 1/,
    ],
    ["a number used twice", { "01-a.md": "# A", "1-b.md": "# B" }, /^1-b\.md:1: the id 1 is used twice; 01-a\.md:1/],
    ["an empty ticket", { "01-a.md": "# A", "02-b.md": "\n" }, /^02-b\.md:1: is empty/],
    ["no tickets", { "spec.md": "# Spec" }, /holds no tickets/],
    ["two folders of tickets", { "issues/1.md": "# A", "tickets/1.md": "# A" }, /holds both issues\/ and tickets\//],
    ["a huge ticket", { "01-a.md": "x".repeat(300_000) }, /the limit is 256 KB/],
    ["a huge spec", { "01-a.md": "# A", "spec.md": "x".repeat(9_000_000) }, /the limit is 8,192 KB/],
    ["too many tickets", { "tasks.md": many }, /5001 tickets, and the limit is 5000/],
    ["endless lines", { "tasks.md": "- [ ] a\n".repeat(200_000) }, /200001 lines, and the limit is 100000/],
    ["endless nesting", { "01-a.md": "- ".repeat(20_000) }, /nested too deeply/],
  ])("%s", async (_, files, message) => {
    const reading = planOf(files);
    await expect(reading).rejects.toThrow(message);
    await expect(reading).rejects.toBeInstanceOf(Refusal);
  });

  test.each(["../x", "-rf", "a b", "a..b", "x.lock", "integration", "a/b", "$(id)", "x".repeat(81)])(
    "the id %s",
    async (id) => {
      const json = JSON.stringify({ tasks: [{ id, title: "A" }] });
      await expect(planOf({ "tasks.json": json })).rejects.toThrow("cannot be a ticket's id");
    },
  );

  test("a path that is not there, or a file that is not UTF-8", async () => {
    const dir = planFolder({ "01-a.md": "" });
    writeFileSync(join(dir, "01-a.md"), Buffer.from("\ufeff# A", "utf16le"));
    await expect(readPlan(join(dir, "gone"))).rejects.toThrow("there is no such file or folder");
    await expect(readPlan(dir)).rejects.toThrow("not UTF-8");
  });
});
