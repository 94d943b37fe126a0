import { join } from "node:path";
import { expect, test } from "vitest";
import { isBuildCommand, isCheckCommand, projectOf, requireVerify, stackEnv } from "../../src/workspace/stacks.ts";
import { withoutLint } from "../../src/workspace/stacks-commands.ts";
import { matches } from "../../state/ownership.ts";
import { settingsSchema } from "../../state/settings.ts";
import { scratchFolder, writeFiles } from "../support/repository.ts";

function project(files: Record<string, string>, settings = {}) {
  const dir = scratchFolder();
  writeFiles(dir, files);
  return projectOf(dir, settingsSchema.parse(settings));
}

const manifest = (more = {}) => JSON.stringify({ scripts: { x: 'a "}"', test: "vitest" }, ...more });
const node = { "package.json": manifest({ devDependencies: { vitest: "4" } }) };

test.each([
  ["npm", { "package.json": `\ufeff${manifest({ dependencies: {} })}` }, "", "npm test", "src/a.test.ts"],
  ["npm", node, "npm install --no-package-lock", "npm test", "test.js"],
  ["npm", { ...node, "package-lock.json": "" }, "npm ci", "npm test", "src/__tests__/a.js"],
  ["pnpm", { ...node, "pnpm-lock.yaml": "" }, "pnpm install --frozen-lockfile", "pnpm test", "a.spec.tsx"],
  ["yarn", { ...node, "yarn.lock": "" }, "yarn install --frozen-lockfile", "yarn test", "test/a.js"],
  ["yarn", { ...node, "yarn.lock": "__metadata:" }, "yarn install --immutable", "yarn test", "test/a.js"],
  ["bun", { ...node, "bun.lock": "" }, "bun install --frozen-lockfile", "bun run test", "a.test.ts"],
  ["maven", { "pom.xml": "" }, "", "mvn -B test", "core/src/test/java/ATest.java"],
  ["maven", { "pom.xml": "maven-failsafe-plugin", mvnw: "" }, "", "mvnw -B verify", "src/it/a.xml"],
  ["gradle", { "build.gradle.kts": "", gradlew: "" }, "", "./gradlew", "app/src/jvmTest/A.kt"],
  ["pytest", { "pyproject.toml": "[project]" }, "", "pytest", "shop/test_cart.py"],
  ["pytest", { "pyproject.toml": "[project]", "uv.lock": "" }, "uv sync", "uv run", "conftest.py"],
  ["pytest", { "tests/test_cart.py": "" }, "", "pytest", "cart_test.py"],
  ["go", { "go.mod": "", "pyproject.toml": "[tool.codespell]" }, "", "go test", "testdata/a"],
  ["cargo", { "Cargo.toml": "" }, "", "cargo test", "tests/cart.rs"],
  ["go", { "go.mod": "" }, "", "go test ./...", "cart/cart_test.go"],
])("%s is recognised (%#)", (stack, files, setup, verify, testFile) => {
  const found = project(files);
  expect(found).toMatchObject({
    stacks: [stack],
    setup: setup ? [expect.stringContaining(setup)] : [],
    verify: [expect.stringContaining(verify)],
  });
  expect([matches(found.tests, testFile), matches(found.tests, "src/latest.js")]).toEqual([true, false]);
});

test("each innermost Maven module is a unit, with its own build folder", () => {
  const found = project({
    "pom.xml": "<module>core</module> <!-- <module>old</module> --> <module> apps/ </module>",
    "core/pom.xml": "",
    "old/pom.xml": "",
    "apps/pom.xml": "<module>web/pom.xml</module>",
    "apps/web/pom.xml": "",
  });
  expect(found.units).toEqual(["core", "apps/web"]);
  expect(found.outputs).toEqual(expect.arrayContaining(["/target/", "/apps/web/target/"]));
});

test("Gradle's subprojects have build folders", () => {
  const files = { "settings.gradle": "rootProject.name = 'a'\ninclude 'app', ':lib:io'", "app/x": "", "lib/io/x": "" };
  expect(project(files).outputs).toEqual(expect.arrayContaining(["/app/build/", "/lib/io/build/"]));
});

test("npm's placeholder test script is no verify command", () => {
  const files = { "package.json": JSON.stringify({ scripts: { test: 'echo "Error: no test specified" && exit 1' } }) };
  expect(() => requireVerify(project(files))).toThrow(/no test script.*\.pi\/piroom\.yaml/);
  expect(() => requireVerify(project({}))).toThrow(/verify: \[make test\]/);
  expect(project(files, { verify: "make check", setup: [] })).toMatchObject({ verify: ["make check"], setup: [] });
});

test("a worktree builds and imports its own code", () => {
  const found = project({ "pyproject.toml": "[project]", "Cargo.toml": "", "pom.xml": "", ".venv/bin/pytest": "" });
  expect(stackEnv(found, "/w", { PATH: "/bin", CARGO_TARGET_DIR: "/shared" })).toEqual({
    PATH: `${join(found.root, ".venv/bin")}:/bin`,
    PYTHONPATH: "/w/src:/w",
    CARGO_TARGET_DIR: "/w/target",
    MAVEN_OPTS: "-Dmaven.install.skip=true",
  });
});

test.each(["poetry.lock", "uv.lock"])(
  "with %s, packages are installed in the worktree, and nowhere of the user's",
  (lock) => {
    const found = project({ "pyproject.toml": "[project]", [lock]: "" });
    const users = {
      VIRTUAL_ENV: "/v",
      CONDA_PREFIX: "/c",
      UV_PROJECT_ENVIRONMENT: "/u",
      POETRY_VIRTUALENVS_CREATE: "0",
    };
    expect(stackEnv(found, found.root, users)).toEqual({
      PATH: join(found.root, ".venv/bin"),
      PYTHONPATH: expect.any(String),
      POETRY_VIRTUALENVS_CREATE: "true",
      POETRY_VIRTUALENVS_IN_PROJECT: "true",
    });
  },
);

test.each([
  ["npm test", true],
  ["cd web && CI=1 npx vitest run 2>&1", true],
  ["python3 -m pytest -q", true],
  ["./mvnw -pl app -am verify", true],
  ["set -o pipefail; cargo test | tail", true],
  ["./ci.sh --all", true],
  ["npm test || true", false],
  ["npm test | tail -20", false],
  ["npm test; echo done", false],
  ["npm test &", false],
  ["! npm test", false],
  ["true || npm test", false],
  ["echo npm test", false],
  ["cat test/a.test.js", false],
  ["npm install", false],
  ["pytest --version", false],
])("%s is a check: %s", (command, expected) => {
  expect(isCheckCommand(command, { verify: ["./ci.sh"] })).toBe(expected);
});

test("builds, tests and installs are the commands that may take long", () => {
  const slow = ["npm ci", "cd a && ./gradlew build | tail", "go test ./...", "pip install -e .", "make", "npx tsc"];
  expect(slow.filter((command) => !isBuildCommand(command))).toEqual([]);
  expect(["ls", "npm run dev", "node server.js", "grep mvn README.md"].filter(isBuildCommand)).toEqual([]);
});

test("linters are taken out of a chain", () => {
  expect(withoutLint("npx eslint . && npm run format:check && tsc && vitest && npm run test:lint")).toBe(
    "true && true && tsc && vitest && true",
  );
  expect(withoutLint("cargo fmt --check && cargo test; mvn spotless:check test")).toBe(
    "true && cargo test; mvn spotless:check test",
  );
});
