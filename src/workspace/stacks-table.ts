// What piroom knows of each build tool. To support another, add a row.

/** A fact about a project's top folder: one of these files is there and, if given, its text fits. */
export interface Sign {
  files: string[];
  holds?: RegExp;
}

/** A command, used when its signs are seen. Of a list of choices, the first that fits is taken. */
export interface Choice {
  run: string;
  when?: Sign[];
}

export interface Stack {
  name: string;
  /** Of the stacks in one family, only the first that is seen counts. */
  family: string;
  signs: Sign[];
  /** Where no stack shows a sign, a file with such a name in the top folder or its test folder will do. */
  lastResort?: RegExp;
  setup: Choice[];
  verify: Choice[];
  tests: string[];
  /** What its tools leave behind, as .gitignore lines. Those that start with `/` apply in each module too. */
  outputs: string[];
  /** Outputs that the tool itself keeps true to the sources, and that are slow to make again. */
  caches: string[];
  /** Where a project lists its modules: the file, and a pattern whose first group is a module's folder. */
  modules?: { files: string[]; entry: RegExp; owned: boolean };
}

const has = (...files: string[]): Sign => ({ files });
const says = (file: string, holds: RegExp): Sign => ({ files: [file], holds });

const NEEDS_PACKAGES: Sign = {
  files: ["package.json", "pnpm-workspace.yaml"],
  holds: /"(dependencies|devDependencies|optionalDependencies|peerDependencies)"\s*:\s*\{\s*"|"workspaces"|^packages:/m,
};
// `npm init` writes a test script that only fails.
const TEST_SCRIPT = says(
  "package.json",
  /"scripts"\s*:\s*\{(?:"(?:[^"\\]|\\.)*"|[^"}])*?"test"\s*:\s*"(?!"|.*no test specified)/,
);

function nodeStack(name: string, lockfiles: string[], install: { locked: Choice[]; unlocked: string }): Stack {
  const named = { files: ["package.json"], holds: new RegExp(`"packageManager"\\s*:\\s*"${name}@`) };
  const locked = [NEEDS_PACKAGES, has(...lockfiles)];
  return {
    name,
    family: "node",
    signs: name === "npm" ? [has("package.json")] : [has(...lockfiles), named],
    setup: [
      ...install.locked.map(({ run, when = [] }) => ({ run, when: [...locked, ...when] })),
      { run: install.unlocked, when: [NEEDS_PACKAGES] },
    ],
    verify: [
      { run: name === "bun" ? "bun run test" : `${name} test`, when: [TEST_SCRIPT] },
      ...(name === "bun" ? [{ run: "bun test" }] : []),
    ],
    tests: [
      "**/*{.,-,_}{test,spec,test-d,cy}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}",
      "**/{test,tests,test-*}.{js,mjs,cjs,ts}",
      "**/{__tests__,__mocks__,__snapshots__,__fixtures__,e2e,cypress}",
    ],
    outputs: ["node_modules", "*.tsbuildinfo", ".eslintcache", ".nyc_output/", "/coverage/"],
    caches: [],
  };
}

const JVM_TESTS = ["**/src/{test,it,testFixtures,integrationTest,*Test}"];
const FAILSAFE = says("pom.xml", /maven-failsafe-plugin/);
const GRADLE_SETTINGS = ["settings.gradle", "settings.gradle.kts"];

export const STACKS: readonly Stack[] = [
  {
    name: "maven",
    family: "jvm",
    signs: [has("pom.xml")],
    setup: [],
    // Never `install`: modules find each other within one build, and ~/.m2 is shared by all worktrees.
    verify: [
      { run: "sh ./mvnw -B verify", when: [has("mvnw"), FAILSAFE] },
      { run: "sh ./mvnw -B test", when: [has("mvnw")] },
      { run: "mvn -B verify", when: [FAILSAFE] },
      { run: "mvn -B test" },
    ],
    tests: JVM_TESTS,
    outputs: ["/target/"],
    caches: [],
    modules: { files: ["pom.xml"], entry: /<module>\s*([^<]+?)\s*<\/module>/g, owned: true },
  },
  {
    name: "gradle",
    family: "jvm",
    signs: [has("build.gradle", "build.gradle.kts", ...GRADLE_SETTINGS)],
    setup: [],
    // A daemon would be shared between worktrees, but live in the sandbox of the one that started it.
    verify: [
      { run: "./gradlew --no-daemon --console=plain test", when: [has("gradlew")] },
      { run: "gradle --no-daemon --console=plain test" },
    ],
    tests: JVM_TESTS,
    outputs: ["/build/", "/buildSrc/build/", ".gradle/", ".kotlin/"],
    caches: ["/build/", ".gradle/"],
    modules: {
      files: GRADLE_SETTINGS,
      entry: /(?<=\binclude\b[\s("',:\w.-]{0,2000})["']:?([\w.:-]+)["']/g,
      owned: false,
    },
  },
  nodeStack("pnpm", ["pnpm-lock.yaml"], {
    locked: [{ run: "pnpm install --frozen-lockfile" }],
    unlocked: "pnpm install --no-lockfile",
  }),
  nodeStack("yarn", ["yarn.lock"], {
    locked: [
      { run: "yarn install --immutable", when: [says("yarn.lock", /^__metadata:/m)] },
      { run: "yarn install --frozen-lockfile" },
    ],
    unlocked: "yarn install",
  }),
  nodeStack("bun", ["bun.lock", "bun.lockb"], {
    locked: [{ run: "bun install --frozen-lockfile" }],
    unlocked: "bun install --no-save",
  }),
  nodeStack("npm", ["package-lock.json", "npm-shrinkwrap.json"], {
    locked: [{ run: "npm ci --no-audit --no-fund" }],
    unlocked: "npm install --no-package-lock --no-audit --no-fund",
  }),
  {
    name: "pytest",
    family: "python",
    signs: [
      has("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py", "setup.py", "tox.ini"),
      // Projects in other languages keep one for a spell checker or a linter.
      says("pyproject.toml", /\[project\]|\[tool\.poetry|pytest/),
      { files: ["setup.cfg", "requirements.txt", "requirements-dev.txt", "Pipfile"], holds: /pytest/ },
    ],
    lastResort: /^test_\w+\.py$|_test\.py$/,
    // Without a lockfile nothing is installed: `pip install` would change the user's own environment.
    setup: [
      { run: "uv sync --frozen --all-extras", when: [has("uv.lock")] },
      { run: "poetry install --no-interaction", when: [has("poetry.lock")] },
    ],
    verify: [
      { run: "uv run --no-sync pytest", when: [has("uv.lock")] },
      { run: "poetry run pytest", when: [has("poetry.lock")] },
      { run: "pytest" },
    ],
    tests: ["**/{test_*,*_test,tests,conftest}.py"],
    outputs: ["__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", "*.egg-info/", ".venv/", ".coverage"],
    caches: [],
  },
  {
    name: "cargo",
    family: "rust",
    signs: [has("Cargo.toml")],
    setup: [],
    verify: [{ run: "cargo test --workspace" }],
    tests: ["**/{tests,*_test,*_tests}.rs"],
    outputs: ["/target/"],
    caches: ["/target/"],
  },
  {
    name: "go",
    family: "go",
    signs: [has("go.mod")],
    setup: [],
    verify: [{ run: "go test ./..." }],
    tests: ["**/*_test.go", "**/testdata"],
    outputs: [],
    caches: [],
  },
];

/** Where tests are kept in any language. */
export const TEST_FOLDERS = ["**/{test,tests}/**", "spec/**"];
