// A tiny real project for each of four build tools, with a change that a good writer would make to it.
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";

type Files = Record<string, string>;

export interface StackProject {
  /** The repository before the ticket. Nothing is ignored, so that build output has to be kept out by piroom. */
  files: Files;
  /** The ticket's test, which names a `discount` that does not exist yet. */
  test: Files;
  /** The code that makes it pass. */
  code: Files;
  /** Code that builds, and gives 110 where the test expects 90. */
  wrongCode: Files;
  /** A new test that passes without the code. */
  idleTest: Files;
}

const pom = (body: string) =>
  `<project xmlns="http://maven.apache.org/POM/4.0.0">\n  <modelVersion>4.0.0</modelVersion>\n${body}\n</project>\n`;
const SHOP = "<groupId>shop</groupId><artifactId>shop</artifactId><version>1.0-SNAPSHOT</version>";
const plugin = (name: string, version: string) =>
  `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;
const junitTest = (name: string, assertion: string) => `package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class ${name} {
  @Test
  void works() {
    assertEquals(${assertion});
  }
}
`;
const javaPrices = (more = "") =>
  `package shop;\n\npublic class Prices {\n  public static int total(int a, int b) { return a + b; }\n${more}}\n`;
const javaCode = (sign: string) => ({
  "core/src/main/java/shop/Prices.java": javaPrices(
    `  public static int discount(int cents, int percent) { return cents ${sign} cents * percent / 100; }\n`,
  ),
});

const maven: StackProject = {
  files: {
    "pom.xml": pom(`  ${SHOP}
  <packaging>pom</packaging>
  <modules><module>core</module><module>app</module></modules>
  <properties>
    <maven.compiler.release>11</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.10.2</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
  <build><plugins>${plugin("compiler", "3.13.0")}${plugin("surefire", "3.2.5")}</plugins></build>`),
    "core/pom.xml": pom(`  <parent>${SHOP}</parent>\n  <artifactId>core</artifactId>`),
    "core/src/main/java/shop/Prices.java": javaPrices(),
    "app/pom.xml": pom(`  <parent>${SHOP}</parent>
  <artifactId>app</artifactId>
  <dependencies>
    <dependency><groupId>shop</groupId><artifactId>core</artifactId><version>1.0-SNAPSHOT</version></dependency>
  </dependencies>`),
    "app/src/test/java/shop/TotalTest.java": junitTest("TotalTest", "3, Prices.total(1, 2)"),
  },
  test: { "app/src/test/java/shop/DiscountTest.java": junitTest("DiscountTest", "90, Prices.discount(100, 10)") },
  code: javaCode("-"),
  wrongCode: javaCode("+"),
  idleTest: { "app/src/test/java/shop/IdleTest.java": junitTest("IdleTest", "2, Prices.total(1, 1)") },
};

const PYTHON_TOTAL = "def total(a, b):\n    return a + b\n";
const pythonTest = (name: string, assertion: string) =>
  `from shop.prices import ${name}\n\n\ndef test_${name}():\n    assert ${assertion}\n`;
const pythonCode = (sign: string) => ({
  "src/shop/prices.py": `${PYTHON_TOTAL}\n\ndef discount(cents, percent):\n    return cents ${sign} cents * percent // 100\n`,
});

const pytest: StackProject = {
  files: {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1.0"\n',
    "src/shop/__init__.py": "",
    "src/shop/prices.py": PYTHON_TOTAL,
    "tests/test_total.py": pythonTest("total", "total(1, 2) == 3"),
  },
  test: { "tests/test_discount.py": pythonTest("discount", "discount(100, 10) == 90") },
  code: pythonCode("-"),
  wrongCode: pythonCode("+"),
  idleTest: { "tests/test_idle.py": pythonTest("total", "total(1, 1) == 2") },
};

const RUST_TOTAL = "pub fn total(a: u32, b: u32) -> u32 {\n    a + b\n}\n";
const rustTest = (assertion: string) => `#[test]\nfn works() {\n    assert_eq!(${assertion});\n}\n`;
const rustCode = (sign: string) => ({
  "src/lib.rs": `${RUST_TOTAL}\npub fn discount(cents: u32, percent: u32) -> u32 {\n    cents ${sign} cents * percent / 100\n}\n`,
});

const cargo: StackProject = {
  files: {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
    "src/lib.rs": RUST_TOTAL,
    "tests/total.rs": rustTest("shop::total(1, 2), 3"),
  },
  test: { "tests/discount.rs": rustTest("shop::discount(100, 10), 90") },
  code: rustCode("-"),
  wrongCode: rustCode("+"),
  idleTest: { "tests/idle.rs": rustTest("shop::total(1, 1), 2") },
};

const goTest = (name: string, call: string, want: number) =>
  `package shop\n\nimport "testing"\n\nfunc Test${name}(t *testing.T) {\n\tif got := ${call}; got != ${want} {\n\t\tt.Fatalf("got %d", got)\n\t}\n}\n`;
const goCode = (sign: string) => ({
  "discount.go": `package shop\n\nfunc Discount(cents, percent int) int { return cents ${sign} cents*percent/100 }\n`,
});

const go: StackProject = {
  files: {
    "go.mod": "module example.com/shop\n\ngo 1.20\n",
    "total.go": "package shop\n\nfunc Total(a, b int) int { return a + b }\n",
    "total_test.go": goTest("Total", "Total(1, 2)", 3),
  },
  test: { "discount_test.go": goTest("Discount", "Discount(100, 10)", 90) },
  code: goCode("-"),
  wrongCode: goCode("+"),
  idleTest: { "idle_test.go": goTest("Idle", "Total(1, 1)", 2) },
};

export const STACK_PROJECTS = { maven, pytest, cargo, go };

/** Downloads are kept between runs, and outside the real home. */
const DOWNLOADS = join(tmpdir(), `piroom-test-downloads-${process.getuid?.()}`);
export const MAVEN_REPOSITORY = join(DOWNLOADS, "maven");

/** What the toolchains need to be found from a test's scratch home. */
export const TOOLCHAIN_ENV = {
  JAVA_HOME: process.env.JAVA_HOME,
  MAVEN_OPTS: `${process.env.MAVEN_OPTS ?? ""} -Dmaven.repo.local=${MAVEN_REPOSITORY}`,
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
  PYENV_ROOT: process.env.PYENV_ROOT,
  GOCACHE: join(DOWNLOADS, "go"),
};
