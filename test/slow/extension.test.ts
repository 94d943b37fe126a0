import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { PROTOCOL } from "../../src/models/discipline.ts";
import { ProviderLock } from "../../src/models/lock.ts";
import { attach, connect } from "../../src/room/client.ts";
import { installPackage, startPi } from "../support/plain-pi.ts";
import { writeFiles } from "../support/repository.ts";
import { makeProject } from "../support/room.ts";
import { calls, runs, says, writes } from "../support/stories.ts";

const EVIDENCE = `## Facts\n- It is a shop. (source: README.md)\n\n## Failed look-ups\nNone\n\n## Unknowns\nNone\n\n## Questions\nNone\n`;
const SPEC = "# Cart\n\nA cart holds lines.\n\n## Test seams\n\n- `cart()`\n";
const TICKET = "# 01 — Lines\n\n**Blocked by:** None\n**Owns:** src/**\n\nAdd lines.\n\n- [ ] A line can be added\n";

test("the package depends on no Pi package by name, of which the newer Pi would warn at every start", () => {
  expect(Object.keys(manifest.dependencies).filter((name) => /\/pi-|typebox/.test(name))).toEqual([]);
});

describe.each(["older", "newer"])("the %s Pi, with the package installed", (line) => {
  /** The model gives `replies` in turn. Each request records whether plain Pi had the lock. */
  async function open(replies = [], provider = "lmstudio") {
    const locked = [];
    const script = ({ tools }) => {
      locked.push(existsSync(join(agentDir, `${provider}-provider.lock`)));
      return tools.includes("pi_local_probe") ? calls("pi_local_probe", {}) : (replies.shift() ?? says("Done."));
    };
    const project = await makeProject({ script, model: { provider } });
    const agentDir = project.repo.env.PI_CODING_AGENT_DIR;
    installPackage(line, project.repo);
    const pi = startPi(line, project.repo);
    onTestFinished(() => expect(pi.faults()).toEqual([]));
    return { ...project, pi, locked, agentDir, sent: project.server.requests };
  }

  test("a local model gets the lock, the protocol and the ledger; the doctor and report stay out of its context", async () => {
    const { pi, sent, locked, repo } = await open([
      writes({ "a.txt": "a" }),
      runs("echo b > b.txt"),
      runs("sh check.sh || true"),
      says("Done."),
      runs("sh check.sh"),
    ]);
    await pi.prompt("Change two files.");
    expect(sent[0].system).toContain(PROTOCOL);
    expect(sent[1].last).toMatch(/Unverified changes: a\.txt\. Run the smallest check/);
    expect(sent[2].last).toMatch(/Unverified changes: a\.txt, b\.txt\.$/);
    expect(await pi.command("/local-doctor")).toBe("LM Studio ready: demo; /models and tool-call probe passed.");
    expect(await pi.command("/local-report")).toMatch(/4 requests.*2 changed.*Unverified changes: a\.txt, b\.txt/s);
    const kept = (await pi.entries()).filter(({ type }) => type === "custom").map(({ customType }) => customType);
    expect(kept).toEqual(expect.arrayContaining(["local-doctor", "local-report"]));

    pi.child.kill();
    await pi.exited;
    const resumed = startPi(line, repo, "--continue");
    await resumed.prompt("Now check.");
    expect(sent.at(-2).last).toContain("Unverified changes: a.txt, b.txt");
    expect(JSON.stringify(sent.at(-1).body)).not.toMatch(/LM Studio ready|in the queue/);
    expect(await resumed.command("/local-report")).toMatch(/6 requests.*1 run, 0 failed.*No change is unverified/s);
    expect(locked).toEqual(Array(7).fill(true));
  });

  test("a request waits for another process, can be aborted there, and the lock outlasts a new session", async () => {
    const { pi, sent, locked, agentDir } = await open();
    const claim = () =>
      new ProviderLock(agentDir, "lmstudio").claim({ slots: 1, signal: new AbortController().signal });
    const waits = () => pi.next(({ statusText }) => statusText?.includes(`in use by process ${process.pid}`));
    let lease = await claim();
    await Promise.all([waits(), pi.rpc("prompt", { message: "First." })]);
    await Promise.all([pi.settled(), pi.rpc("abort")]);
    const second = pi.prompt("Second.");
    await waits();
    expect(sent).toEqual([]);
    lease.release();
    await second;
    expect((await pi.entries()).filter(({ data }) => data?.waitedMs !== undefined)).toHaveLength(1);

    await pi.rpc("new_session");
    lease = await claim();
    const third = pi.prompt("Third.");
    await waits();
    lease.release();
    await third;
    expect(sent.map(({ last }) => last)).toEqual(["Second.", "Third."]);
    expect(locked).toEqual([true, true]);
  });

  test("compaction takes the lock, though it is the first request of the process", async () => {
    const { pi, sent, locked, repo, agentDir } = await open();
    for (const word of ["one", "two", "three"]) await pi.prompt(`${word} `.repeat(15_000));
    pi.child.kill();
    await pi.exited;
    expect((await startPi(line, repo, "--continue").rpc("compact")).success).toBe(true);
    expect(sent.at(-1).system).toMatch(/summar/i);
    expect(locked).not.toContain(false);
    expect(existsSync(join(agentDir, "lmstudio-provider.lock"))).toBe(false);
  });

  test("a leaked tool call is diagnosed", async () => {
    const { pi } = await open([says('<tool_call>{"name": "read"}</tool_call>')], "llama-cpp");
    await pi.prompt("Read.");
    expect(pi.notices().join()).toContain("--jinja");
  });

  test("a model that is not local is left alone", async () => {
    const { pi, sent, locked } = await open([writes({ "a.txt": "a" })], "gateway");
    await pi.prompt("Change a file.");
    expect(JSON.stringify(sent.at(-1).body)).not.toMatch(/Working protocol|\[ledger\]/);
    expect(locked).toEqual([false, false]);
  });

  test("the flow commands plan a feature through the room, and skip no approval", async () => {
    const { pi, sent, repo, run } = await open();
    onTestFinished(async () => (await attach(repo.root, { env: repo.env }))?.stop());
    writeFiles(repo.root, { "plan/my evidence.md": EVIDENCE, "plan/spec.md": SPEC, "plan/issues/01-lines.md": TICKET });
    const next = async () => (await pi.prompt("/flow-next")) && sent.at(-1).last;

    expect(await pi.command("/flow-start")).toContain("/flow-start <feature>");
    expect(await pi.command("/flow-next")).toContain("/flow-start <feature>");
    expect(await pi.command("/flow-start cart A cart that holds lines")).toMatch(/in this Pi.*Uncommitted changes/s);
    expect(await pi.command("/flow-status")).toMatch(/^cart +researching/);
    expect(sent).toEqual([]);
    expect(await next()).toMatch(/A cart that holds lines.*Stage: researching\s*$/s);
    expect(await pi.command("/flow-record cart ready plan/spec.md")).toContain("cannot be recorded as ready");
    expect(await pi.command('/flow-record cart grilling @"plan/my evidence.md"')).toContain("is at grilling");
    expect(await next()).toMatch(/Stage: grilling\s*$/);
    expect(await next()).toMatch(/Stage: spec-review\s*$/);
    await pi.command("/flow-record cart spec-review plan/spec.md");

    expect(await pi.command("/flow-record cart ticket-review plan/issues")).toContain("cannot be recorded");
    expect(await pi.command("/flow-next")).toContain("waits for you first");
    const link = await connect(repo.root, { env: repo.env });
    await link.send({ type: "decide", decision: run().decisions[0].id, verb: "approve" });
    link.close();
    expect(await next()).toMatch(/Stage: ticket-review\s*$/);
    expect(await pi.command("/flow-record cart ticket-review plan/issues")).toContain("waits for a person");
    expect(run()).toMatchObject({ stage: "ticket-review", ticketsApproved: false, tickets: [{ id: "01" }] });
  });
});
