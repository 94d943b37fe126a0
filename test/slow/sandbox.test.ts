// Needs bubblewrap or sandbox-exec.
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { socketsDir } from "../../src/workspace/places.ts";
import { sandboxKind } from "../../src/workspace/sandbox.ts";
import { settingsSchema } from "../../state/settings.ts";
import { writeFiles } from "../support/repository.ts";
import { testShells } from "../support/shell-behaviour.ts";
import { BRANCH, openWorkspace, PATIENT, sleeper } from "../support/workspace.ts";

test("there is a sandbox by default, and none when it is turned off", async () => {
  expect(await sandboxKind(settingsSchema.parse({}))).not.toBe("none");
  expect(await sandboxKind(settingsSchema.parse({ sandbox: { enabled: false } }))).toBe("none");
});

testShells({});

test("only the worktree, the temp folder, caches and what the settings add can be written", async () => {
  const { user, repo, ticket, checkoutState } = await openWorkspace(undefined, { name: "My Projects/é x" });
  const side = join(user.dir, "side");
  user.git("worktree", "add", "-q", side);
  mkdirSync(join(user.home, "agent"));
  writeFiles(user.home, { ".bashrc": "" });
  const other = await repo.worktree({ feature: "cart", name: "02", at: "HEAD" });
  const { shell, path } = await ticket({ sandbox: { writable: ["~/extra"] } });
  const before = checkoutState();
  const canWrite = async (file) => (await shell.run(`echo >>"${file}"`, PATIENT)).exit === 0;

  const closed = [`${user.root}/a.txt`, `${repo.commonDir}/config`, `${side}/x`, `${other.path}/x`, `${path}/.git`];
  for (const file of [...closed, "$HOME/.gitconfig", "$HOME/.bashrc", "$HOME/agent/piroom.yaml"]) {
    expect(await canWrite(file), file).toBe(false);
  }
  for (const file of ["new", `${user.dir}/temp`, "$HOME/.npm/x", "$HOME/.cache/x", "$HOME/extra/x"]) {
    expect(await canWrite(file), file).toBe(true);
  }
  expect(checkoutState()).toEqual(before);
});

test.runIf(process.platform === "linux")("what a build makes directly in the home folder is thrown away", async () => {
  const { user, ticket } = await openWorkspace();
  writeFiles(user.home, { "dotfiles/rc": "mine" });
  symlinkSync("dotfiles/rc", join(user.home, ".rc"));
  const { shell } = await ticket({});
  const ran = await shell.run("mkdir ~/.wrap && echo x >~/.wrap/x && cat ~/.rc ~/.wrap/x", PATIENT);
  expect(ran.output).toBe("minex\n");
  expect((await shell.run("echo theirs >~/.rc", PATIENT)).exit).toBe(1);
  await shell.run("rm -rf ~/.rc ~/dotfiles", PATIENT);
  expect(readFileSync(join(user.home, ".rc"), "utf8")).toBe("mine");
  expect(existsSync(join(user.home, ".wrap"))).toBe(false);
});

test("git reads but does not write, and the output says why", async () => {
  const { user, ticket } = await openWorkspace();
  const { shell, write } = await ticket({});
  write({ "a.txt": "two\n" });
  const reading = await shell.run("git status -s && git diff --stat && git log --oneline && git blame a.txt", PATIENT);
  expect(reading).toMatchObject({ exit: 0, output: expect.stringContaining(" M a.txt") });
  expect((await shell.run("git commit -am Mine", PATIENT)).output).toMatch(/piroom commits/);
  expect((await shell.run("git branch mine || git stash || git config a.b c", PATIENT)).exit).not.toBe(0);
  expect(user.git("for-each-ref", "--format=%(refname:short)")).toBe(`main\n${BRANCH}`);
});

test("Git LFS is given a store that it can write", async () => {
  const { user, ticket } = await openWorkspace();
  user.write({ ".git/lfs/objects/x": "" });
  const { shell } = await ticket({});
  expect((await shell.run('store=$(git config lfs.storage) && mkdir "$store"', PATIENT)).exit).toBe(0);
});

test("Pi's logins, the room's socket and the user's other processes are out of reach", async () => {
  const { user, ticket, shellIn } = await openWorkspace();
  writeFiles(user.home, { "agent/auth.json": "sesame", "agent/skills/a.md": "skill" });
  const socket = join(socketsDir(), `test-${process.pid}.sock`);
  const server = createServer((client) => client.end()).listen(socket);
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { shell, path } = await ticket({});
  const open = shellIn(path);

  const connect = `'${process.execPath}' -e 'net.connect("${socket}").resume()'`;
  for (const command of [connect, "grep -q sesame ~/agent/auth.json", `kill -0 ${process.pid}`]) {
    expect((await open.run(command, PATIENT)).exit, command).toBe(0);
    expect((await shell.run(command, PATIENT)).exit, command).not.toBe(0);
  }
  expect((await shell.run("cat ~/agent/skills/a.md", PATIENT)).output).toBe("skill");
});

test("a commit hook can stage and stash, and what it runs from the worktree is confined", async () => {
  const { user, ticket } = await openWorkspace();
  user.write({
    ".git/hooks/pre-commit": "#!/bin/sh -e\nunset GIT_DIR\ngit stash store $(git stash create)\n./lint\ngit add -A",
  });
  const { write, commit } = await ticket({});
  write({ lint: `#!/bin/sh\ntouch '${user.root}/stray'; echo tidy >a.txt` });
  expect(await commit()).toMatchObject({ ok: true });
  expect([user.git("show", `${BRANCH}:a.txt`), user.git("stash", "list")]).toEqual(["tidy", ""]);
  expect(existsSync(join(user.root, "stray"))).toBe(false);
});

test("npm installs and tests, and a server on the shell's port answers the next command", async () => {
  const { ticket } = await openWorkspace({
    "package.json":
      '{"scripts": {"test": "node -p \\"require(`dep`)\\""}, "dependencies": {"dep": "file:dep"}}'.replaceAll("`", "'"),
    "dep/package.json": '{"name": "dep", "version": "1.0.0"}',
    "dep/index.js": "module.exports = 42",
  });
  const { shell, path } = await ticket({});
  expect(await shell.run("npm i --offline --no-audit -s && npm test -s", PATIENT)).toMatchObject({ output: "42\n" });
  const serve = `net.createServer((c) => c.end("hi")).listen(process.env.PORT, "127.0.0.1", () => fs.writeFileSync("up", ""))`;
  await shell.run(`mkfifo up; node -e '${serve}' & cat up`, PATIENT);
  await shell.run(`node -e 'net.connect(process.env.PORT, "127.0.0.1").pipe(process.stdout)' >got`, PATIENT);
  expect(readFileSync(join(path, "got"), "utf8")).toBe("hi");
});

test.runIf(process.platform === "linux")(
  "closing ends even a process with no environment, parent or session",
  async () => {
    const { shell } = await (await openWorkspace()).ticket({});
    const { command, running } = sleeper();
    await shell.run(`env -i setsid -f ${command}`, PATIENT);
    await expect.poll(running, { timeout: 30_000 }).toBe(1);
    await shell.close();
    expect(running()).toBe(0);
  },
);
