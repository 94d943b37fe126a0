import { expect, test } from "vitest";
import { risksOfOwnership, risksOfPath } from "../../state/risk.ts";

const defaults = { risk: {} };

test.each([
  ["db/migrations/001.sql", ["database"]],
  ["app/src/main/resources/db/migration/V1__a.sql", ["database"]],
  ["prisma/schema.prisma", ["database"]],
  ["src/db/schema.ts", ["database"]],
  [".github/workflows/ci.yml", ["deployment"]],
  ["api/Dockerfile", ["deployment"]],
  ["core/pom.xml", ["dependencies"]],
  ["requirements/dev.txt", ["dependencies"]],
  [".pi/piroom.yaml", ["checks"]],
  ["web/vitest.config.ts", ["checks"]],
  ["src/cart.ts", []],
  ["docs/migrations.md", []],
])("%s is %j", (path, kinds) => {
  expect(risksOfPath(path, defaults)).toEqual(kinds);
});

test("a kind in the settings replaces its defaults, or adds a kind", () => {
  const settings = { risk: { database: ["*.cql"], billing: ["src/billing/"] } };
  const paths = ["db/migrations/1.sql", "db/a.cql", "src/billing/a.ts", "go.mod"];
  expect(paths.map((path) => risksOfPath(path, settings))).toEqual([[], ["database"], ["billing"], ["dependencies"]]);
});

test("ownership is risky where it names a risky place", () => {
  expect(risksOfOwnership(["db/migrations/**", "./package.json", "infra/*.tf"], defaults)).toEqual([
    "database",
    "dependencies",
    "deployment",
  ]);
  expect(risksOfOwnership(["src/**", "test/"], defaults)).toEqual([]);
});
