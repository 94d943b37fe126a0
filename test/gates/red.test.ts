import { expect, test } from "vitest";
import { openGates } from "../support/gates.ts";

// Shell scripts stand for code and tests: they start in a millisecond.
const shop = {
  "src/cart.sh": "total() { echo 3; }\n",
  "test/run.sh": 'for file in test/*.test.sh; do sh "$file" || exit 1; done\n',
  "test/total.test.sh": '. src/cart.sh; [ "$(total)" = 3 ]\n',
};
const settings = { verify: ["sh test/run.sh"] };
const code = { "src/cart.sh": `${shop["src/cart.sh"]}RATE=10\n` };
const good = { "test/rate.test.sh": '. src/cart.sh; [ "$RATE" = 10 ] || { echo "not ok 1 - rate.test"; exit 1; }\n' };
const idle = { "test/idle.test.sh": "true\n" };
const unprovable = (cause: string) => ({ ok: false, unprovable: true, summary: expect.stringContaining(cause) });

test("a test that fails without the change is proof, which rework on the code alone keeps", async () => {
  const { red, ran, treeWith } = await openGates(shop, settings);
  expect(await red({ ...code, ...good })).toMatchObject({
    gate: "red",
    ok: true,
    tree: treeWith({ ...code, ...good }),
    output: "not ok 1 - rate.test",
  });
  expect((await red({ ...code, ...good, "src/more.sh": "" })).ok).toBe(true);
  expect(ran).toHaveLength(1);
});

test("a test that fails in silence is proof too, since the base passes", async () => {
  const { red } = await openGates(shop, settings);
  expect((await red({ ...code, "test/rate.test.sh": "grep -q RATE src/cart.sh\n" })).ok).toBe(true);
});

test("a test that passes without the change is caught, whatever the ticket's own Verify says", async () => {
  const { red } = await openGates(shop, settings);
  const result = await red({ ...code, ...idle }, { ticket: { verify: ["grep RATE src/cart.sh"], noTests: false } });
  expect(result).toMatchObject({ ok: false, summary: expect.stringContaining("pass without the change") });
  expect(result.unprovable).toBeUndefined();
});

test("docs, tests alone and Tests: none need no proof; code with no test has none", async () => {
  const { red, ran } = await openGates(shop, settings);
  expect((await red({ "README.md": "Hello", "docs/a.png": "x" })).ok).toBe(true);
  expect((await red(idle)).ok).toBe(true);
  expect((await red(code, { ticket: { verify: [], noTests: true } })).ok).toBe(true);
  expect(await red(code)).toMatchObject(unprovable("no test file"));
  expect(await red({ "docs/requirements.txt": "x" })).toMatchObject(unprovable("no test file"));
  expect(await red({ ...code, "test/total.test.sh": null })).toMatchObject(unprovable("no test file"));
  expect(ran).toEqual([]);
});

test.each([
  ["a timeout", { verify: ["sleep 60"], timeouts: { verify: "50ms" } }, "timed out"],
  ["a failed setup", { ...settings, setup: ["false"] }, "setup: false failed"],
  ["a missing program", { verify: ["./no-such-tests"] }, "not found"],
  ["a missing script", { verify: ["sh ci.sh 'npm error Missing script: test'"] }, "no test result"],
  ["a lint error inside a script", { verify: ["sh ci.sh '✖ 1 problem (1 error)'"] }, "lint"],
  ["a failure beside the tests", { verify: ["sh ci.sh 'too large' && sh test/run.sh"] }, "not in a test"],
  ["a flaky failure", { verify: ["[ -e $NOTES/once ] || ! touch $NOTES/once"] }, "flaky"],
  ["a runner that cannot start", { verify: ["sh ci.sh 'could not start your build'"] }, "already fails"],
  ["a linter alone", { verify: ["eslint ."] }, "no verify command runs tests"],
])("%s is not red", async (_, written, cause) => {
  const { red } = await openGates({ ...shop, "ci.sh": 'echo "$1"; exit 1\n' }, written);
  expect(await red({ ...code, ...idle })).toMatchObject(unprovable(cause));
});

test("a linter chained into npm test neither counts as red nor hides it", async () => {
  const { red } = await openGates({
    "package.json": JSON.stringify({ scripts: { lint: "exit 1", test: "npm run lint && node --test" } }),
    "src/cart.mjs": "export const total = 3;\n",
  });
  const change = (name: string) => ({
    "src/cart.mjs": "export const total = 3;\nexport const rate = 10;\n",
    "test/cart.test.mjs": `import { ${name} } from "../src/cart.mjs";\n`,
  });
  const [proved, passed] = await Promise.all([red(change("rate")), red(change("total"))]);
  expect(proved).toMatchObject({
    ok: true,
    output: expect.stringContaining("does not provide an export named 'rate'"),
  });
  expect(passed).toMatchObject({ ok: false, summary: expect.stringContaining("pass without the change") });
});

test("a new test dependency is installed first, and so is no false red", async () => {
  const files = { ...shop, "requirements.txt": "", ".gitignore": "installed\n" };
  const { red } = await openGates(files, { ...settings, setup: ["cp requirements.txt installed"] });
  const needsIt = { "requirements.txt": "faker\n", "test/idle.test.sh": "grep faker installed\n" };
  expect((await red({ ...code, ...needsIt })).summary).toContain("pass without the change");
  expect(await red(needsIt)).toMatchObject(unprovable("only manifests"));
});

test("on a failing base, only a command that passes there can be red", async () => {
  const broken = { ...shop, "test/old.test.sh": "echo 'not ok 1 - old'; false\n" };
  const failing = await openGates(broken, settings);
  expect(await failing.red({ ...code, ...idle }, { baseFails: true })).toMatchObject(unprovable("already fails"));
  const partly = await openGates(shop, { verify: ["false", ...settings.verify] });
  expect((await partly.red({ ...code, ...good }, { baseFails: true })).ok).toBe(true);
});
