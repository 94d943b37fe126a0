// Records the requests of four ticket sessions: real Pi, real tools and tests, on the scripted model.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { type ScriptReply, serveScript, writeAgentDir } from "../demo/model/server.ts";

export interface Step {
  body: object;
  /** The length of the scripted reply. */
  outputTokens: number;
  /** From the previous reply to this request: the tools. */
  toolMs: number;
}

const TOPICS = ["coupon", "shipping", "tax", "refund"];

const source = (topic: string) => `// Works out the ${topic} of a cart. Amounts are whole cents.
import { sum } from "./money.js";

const RATES = { standard: 10, reduced: 5, none: 0 };

export function ${topic}Of(line) {
  const rate = RATES[line.kind];
  if (rate === undefined) throw new Error(\`No ${topic} rate for "\${line.kind}"\`);
  return Math.floor((line.cents * line.quantity * rate) / 100);
}

export function ${topic}Total(cart) {
  return sum(cart.lines.map(${topic}Of));
}

export function describe(cart) {
  return cart.lines.map((line) => \`\${line.name}: ${topic} \${${topic}Of(line)}\`).join("\\n");
}
`;

const tests = (topic: string) => `import assert from "node:assert";
import { test } from "node:test";
import { ${topic}Of, ${topic}Total } from "../src/${topic}.js";

const line = (cents, kind = "standard") => ({ name: "tea", cents, quantity: 1, kind });

test("${topic} of a line", () => assert.equal(${topic}Of(line(1000)), 100));
test("${topic} of a cart", () => assert.equal(${topic}Total({ lines: [line(1000), line(200, "reduced")] }), 110));
test("an unknown kind is refused", () => assert.throws(() => ${topic}Of(line(1, "other"))));
// end
`;

const ticket = (topic: string) => `# Round ${topic} to the nearest cent

**Owns:** src/${topic}.js, test/${topic}.test.js

The ${topic} of a line is rounded down today, so receipts differ from the ledger by a cent. Round half up instead.
Write the test first, see it fail, then make the least change.

- [ ] 10% of 19.99 is 2.00
- [ ] an unknown kind is still refused`;

/** One red-green loop. */
function replies(topic: string): ScriptReply[] {
  const call = (name: string, input: object) => ({ calls: [{ name, input }] });
  const edit = (path: string, oldText: string, newText: string) =>
    call("edit", { path, edits: [{ oldText, newText }] });
  const [code, test] = [`src/${topic}.js`, `test/${topic}.test.js`];
  return [
    call("read", { path: code }),
    call("read", { path: test }),
    call("read", { path: "src/money.js" }),
    call("bash", { command: `git grep -n ${topic}Of src` }),
    edit(test, "// end", `test("rounds", () => assert.equal(${topic}Of(line(1999)), 200));`),
    call("bash", { command: `npm test -s -- ${test}` }),
    edit(code, "Math.floor", "Math.round"),
    call("bash", { command: `npm test -s -- ${test}` }),
    call("bash", { command: `git diff -U1 ${code}` }),
    { text: "It now rounds half up, and the tests pass." },
  ];
}

export async function recordSessions(dir: string): Promise<Step[][]> {
  const cwd = join(dir, "shop");
  const files = [
    ["package.json", JSON.stringify({ type: "module", scripts: { test: "node --test --test-reporter=dot" } })],
    ["src/money.js", "export const sum = (amounts) => amounts.reduce((total, cents) => total + cents, 0);\n"],
    ...TOPICS.flatMap((topic) => [
      [`src/${topic}.js`, source(topic)],
      [`test/${topic}.test.js`, tests(topic)],
    ]),
  ] as [string, string][];
  for (const [path, text] of files) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const env = { PATH: process.env.PATH, HOME: dir, PI_CODING_AGENT_DIR: join(dir, "agent"), PI_OFFLINE: "1" };
  const run = execa({ cwd, env, extendEnv: false, stdin: "ignore" });
  await run`git init`;
  await run`git add .`;
  const pi = fileURLToPath(new URL("cli.js", import.meta.resolve("@mariozechner/pi-coding-agent")));

  const sessions: Step[][] = [];
  for (const topic of TOPICS) {
    const times: number[] = [];
    const server = await serveScript(({ turn }) => {
      times.push(performance.now());
      return replies(topic)[turn] ?? {};
    });
    writeAgentDir(env.PI_CODING_AGENT_DIR, server.url);
    await run`${process.execPath} ${pi} --no-session -p ${ticket(topic)}`.finally(server.close);
    sessions.push(
      server.requests.map(({ body, usage }, index) => ({
        body,
        outputTokens: usage?.completion ?? 0,
        toolMs: index === 0 ? 0 : (times[index] ?? 0) - (times[index - 1] ?? 0),
      })),
    );
  }
  return sessions;
}
