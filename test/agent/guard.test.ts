import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, describe, expect, test } from "vitest";
import { judgeCall } from "../../src/agent/guard.ts";
import { Places } from "../../src/agent/guard-places.ts";
import { writeFiles } from "../support/repository.ts";
import { ORDINARY } from "./guard-commands.ts";

// Calls are only judged here, never run.
const dir = realpathSync(mkdtempSync(join(tmpdir(), "piroom-test-")));
const home = join(dir, "home");
const checkout = join(home, "shop");
const worktree = join(home, "data/piroom/shop/cart/01");
const env = { HOME: home, XDG_DATA_HOME: join(home, "data"), TMPDIR: join(dir, "tmp"), CHECKOUT: checkout };

writeFiles(checkout, { "src/cart.js": "", ".git/config": "" });
writeFiles(worktree, { "src/cart.js": "", ".git": "gitdir: elsewhere" });
mkdirSync(env.TMPDIR);
const places = new Places({ worktree, checkout, commonDir: join(checkout, ".git"), env });
// Made after the map is drawn, as an agent's links are.
symlinkSync(checkout, join(worktree, "out"));
symlinkSync(join(checkout, "src"), join(worktree, "deep"));
symlinkSync(join(checkout, "not-yet.js"), join(worktree, "dangling.js"));
symlinkSync("src", join(worktree, "alias"));
afterAll(() => rmSync(dir, { recursive: true }));

const bash = (command: string) => judgeCall({ tool: "bash", input: { command } }, places);

describe("file tools", () => {
  test.each([
    ["..", "../../../../../shop/src/cart.js", "the user's checkout"],
    ["~", "~/shop/src/cart.js", "the user's checkout"],
    ["an absolute path", join(checkout, "new.js"), "the user's checkout"],
    ["a leading @", `@${checkout}/new.js`, "the user's checkout"],
    ["@~", "@~/shop/new.js", "the user's checkout"],
    ["file://", pathToFileURL(join(checkout, "new.js")).href, "the user's checkout"],
    ["a symlinked folder", "out/new/deeper.js", "the user's checkout"],
    ["a dangling symlink", "dangling.js", "the user's checkout"],
    ["a sibling's name", "../01-other/a.js", "another task's worktree"],
    ["its .git", ".git", "git's own files"],
    ["a nested .git", "vendor/lib/.GIT/hooks/pre-commit", "git's own files"],
    ["the temp folder", join(env.TMPDIR, "a.js"), "use bash"],
    ["a broken URL", "file://host/a.js", "no valid path"],
  ])("a write by %s is refused", async (_, path, reason) => {
    for (const tool of ["write", "edit"]) {
      const ruling = await judgeCall({ tool, input: { path } }, places);
      expect(ruling).toEqual({ verdict: "refuse", reason: expect.stringContaining(reason) });
    }
  });

  test.each([
    ["src/new/a.js", "src/new/a.js", "src/new/a.js"],
    [join(worktree, "src/../b.js"), "b.js", "b.js"],
    ["@src/cart.js", "src/cart.js", "src/cart.js"],
    ["alias/cart.js", "src/cart.js", "src/cart.js"],
    ["./@types/a.d.ts", "@types/a.d.ts", "./@types/a.d.ts"],
    ["./~/a", "~/a", "./~/a"],
    ["..notes", "..notes", "..notes"],
  ])("%s is allowed, and the tool gets the path that was judged", async (path, writes, given) => {
    const input = { path };
    expect(await judgeCall({ tool: "write", input }, places)).toEqual({
      verdict: "allow",
      writes: [writes],
      readOnly: false,
    });
    expect(input.path).toBe(given);
  });

  test("reading is allowed anywhere", async () => {
    const ruling = await judgeCall({ tool: "read", input: { path: join(checkout, "src/cart.js") } }, places);
    expect(ruling).toEqual({ verdict: "allow", writes: [], readOnly: true });
  });
});

describe("shell commands", () => {
  test("over a hundred ordinary commands raise nothing", async () => {
    expect(ORDINARY.length).toBeGreaterThan(100);
    const rulings = await Promise.all(ORDINARY.map(async (command) => ({ command, ...(await bash(command)) })));
    expect(rulings.filter(({ verdict }) => verdict !== "allow")).toEqual([]);
  });

  const refused = {
    "the user's checkout": [
      "echo x > $CHECKOUT/a.js",
      "echo x >> ~/shop/a.js",
      "{ echo x; } &> ../../../../../shop/a.js",
      "echo x > out/a.js",
      "echo x > dangling.js",
      "echo x > deep/../a.js",
      "cd $CHECKOUT && touch a.js",
      "cd out; sed -i s/a/b/ src/cart.js",
      "(cd ~/shop && npm install)",
      "npm --prefix $CHECKOUT install",
      "npx prettier --write $CHECKOUT/src",
      "cat a | tee $CHECKOUT/a",
      "cp src/cart.js $CHECKOUT/src",
      "cp -t $CHECKOUT src/cart.js",
      "mv $CHECKOUT/src/cart.js .",
      "rm $CHECKOUT/src/*.js",
      "rm -rf out/",
      "rm -rf ~/sh*",
      "rm -rf ~/{cache,shop}",
      "bash -lc 'cd $CHECKOUT; rm a.js'",
      "sh <<END\nrm $CHECKOUT/a.js\nEND",
      'eval "touch $CHECKOUT/a"',
      "env -C $CHECKOUT touch a",
      "sudo rm $CHECKOUT/a.js",
      "to=$CHECKOUT/src; touch $to/a.js",
      "for d in src $CHECKOUT; do touch $d/a; done",
      "echo $(touch $CHECKOUT/a)",
      "find $CHECKOUT -name '*.js' -delete",
      "find $CHECKOUT -type f -exec rm {} ';'",
      "find $CHECKOUT -type f | xargs rm",
      "dd if=a of=$CHECKOUT/a",
      "tar -xf a.tgz -C $CHECKOUT",
      "git -C $CHECKOUT add -A",
      "cd $CHECKOUT && git restore .",
      "git --work-tree=$CHECKOUT checkout -- .",
    ],
    ".git folder": ["echo x > $(git rev-parse --git-common-dir)/HEAD", "GIT_DIR=$CHECKOUT/.git git reset --hard"],
    "git's own files": ["rm -rf .git"],
    "another task's worktree": ["rm -rf ../02"],
    "would delete": ["rm -rf ~", "rm -rf $PWD", "rm -rf $UNSET/*"],
    "only piroom commits": [
      "git commit -m x",
      "git add -A && git -c user.name=a commit -qm x",
      "/usr/bin/git merge main",
      "cd src && timeout 5 env A=1 git rebase main",
      "echo a | xargs git cherry-pick",
    ],
    stash: ["git stash", "git stash pop", "git stash -u && npm test"],
    refs: [
      "git branch -f main HEAD",
      "git branch topic",
      "git update-ref refs/heads/main HEAD",
      "git tag v1",
      "git checkout -b topic",
      "git checkout main",
      "git switch main",
      "git fetch",
      "git worktree prune",
      "git gc --prune=now",
    ],
    config: [
      "git config user.name x",
      "git config --unset core.hooksPath",
      "cd /tmp && git config --global user.name x",
      "git remote add up ../x",
      "echo x >> ~/.gitconfig",
    ],
    "Only a person": [
      "piroom approve d7",
      "piroom -C $CHECKOUT approve d7",
      "env -u PIROOM_AGENT npx piroom@latest answer d7 yes",
      "node /opt/piroom/dist/piroom.js run cart --auto-accept",
      "bash -c 'piroom land cart'",
      "pnpm piroom approve d1",
      "piroom",
    ],
    "could not be read": ["echo 'unclosed", "x='eval $x'; eval $x"],
  };
  test.each(Object.entries(refused).flatMap(([reason, commands]) => commands.map((command) => [command, reason])))(
    "%s is refused",
    async (command, reason) => {
      expect(await bash(command)).toEqual({ verdict: "refuse", reason: expect.stringContaining(reason) });
    },
  );

  test.each([
    "git push",
    "npm test && git -C . push --force origin HEAD",
    "npm publish",
    "npm run deploy",
    "cargo publish",
    "./mvnw -B deploy",
    "sh ./mvnw deploy",
    "python -m twine upload dist/*",
    "docker push shop",
    "gh pr create --fill",
    "sudo apt-get install jq",
    "echo x | sudo -u root tee /etc/x",
    "rm -rf ~/.cache/pip",
    "rm /opt/thing",
    "cd /opt/thing && rm -r *",
    "find ~/.m2 -name '*.jar' -delete",
    "mv ~/notes.txt .",
  ])("%s waits for a person", async (command) => {
    expect((await bash(command)).verdict).toBe("ask");
  });

  test.each([
    ["cd src && echo x > a.js && sed -i s/a/b/ cart.js", ["src/a.js", "src/cart.js"]],
    ["cp /tmp/a.js src", ["src/a.js"]],
    ["mv src/cart.js b.js", ["b.js", "src/cart.js"]],
    ["rm out", ["out"]],
    ["git rm src/cart.js", ["src/cart.js"]],
    ["npm test", []],
  ])("%s is known to write %j", async (command, writes) => {
    expect(await bash(command)).toEqual({ verdict: "allow", writes, readOnly: false });
  });

  test.each([
    ["git log | grep x 2>/dev/null | head", true],
    ["sed -n 1p a", true],
    ["cat a > /tmp/b", false],
    ["find . -exec node {} ';'", false],
    ["./migrate.sh", false],
  ])("%s only reads: %s", async (command, readOnly) => {
    expect(await bash(command)).toMatchObject({ verdict: "allow", readOnly });
  });

  test("a command past the limits is refused", async () => {
    const loops = `${"for a in 1 2 3 4 5 6 7 8 9; do ".repeat(12)}:${"; done".repeat(12)}`;
    expect(await bash(loops)).toMatchObject({ verdict: "refuse", reason: expect.stringContaining("too long") });
    expect(await bash(`echo ${"x".repeat(1_000_000)}`)).toMatchObject({ verdict: "refuse" });
  });
});
