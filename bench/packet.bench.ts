// How long a packet takes from a 1 MB spec, and whether reading tickets costs the same each as a plan grows.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ticketPacket } from "../src/plans/packets.ts";
import { readPlan } from "../src/plans/read-plan.ts";
import { readStoredPlan } from "../src/plans/run-folder.ts";
import { packetSource, planned } from "../test/support/packet-source.ts";
import { median, type Row } from "./row.ts";

const ms = (value: number) => `${value.toFixed(value < 1 ? 3 : 1)} ms`;

async function timed(work: () => Promise<unknown>, runs = 7): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < runs; run++) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return median(times);
}

function megabyteSpec(sentence: string): string {
  let spec = "# Spec\n";
  for (let n = 0, bytes = 0; bytes < 2 ** 20; n++) {
    const section = `\n## Rule ${n}\n\n${sentence.repeat(3 + (n % 7))}\n\n- ${sentence}\n- ${sentence}\n\n\`\`\`\nrule(${n})\n\`\`\`\n`;
    spec += section;
    bytes += Buffer.byteLength(section);
  }
  return spec;
}

async function packetRow(root: string, language: string, sentence: string): Promise<Row> {
  const tickets = [
    planned("01", { body: `${sentence}\n\n- [ ] rounding happens once, after every discount and before delivery` }),
  ];
  const source = await packetSource(join(root, language), { spec: megabyteSpec(sentence), tickets });
  const time = await timed(() => ticketPacket(source));
  const { tokens, limit } = await ticketPacket(source);
  return {
    measure: `packet from a 1 MB spec in ${language}`,
    piroom: `${ms(time)}, ${tokens} of ${limit} tokens`,
    target: "< 100 ms, within its bound",
    met: time < 100 && tokens <= limit,
  };
}

async function scalingRows(root: string): Promise<Row[]> {
  const folderOf = async (count: number) => {
    const body = `${"A shopper can do one more thing with the cart. ".repeat(10)}\n\n${"- [ ] a criterion\n".repeat(5)}`;
    const tickets = Array.from({ length: count }, (_, n) =>
      planned(`${n + 1}`, { body, ownership: [`src/part${n}/**`], blockers: n > 0 ? [`${Math.ceil(n / 2)}`] : [] }),
    );
    return (await packetSource(join(root, `${count}`), { tickets })).dir;
  };
  const [small, large] = [await folderOf(100), await folderOf(1000)];
  // A file is read again until it is two seconds old, which would favour the folder that was written first.
  await sleep(2100);
  const rows: Row[] = [];
  for (const [name, read] of [
    ["reading a plan", readPlan],
    ["looking for edits", readStoredPlan],
  ] as const) {
    await Promise.all([read(small), read(large)]);
    const each = (await timed(() => read(large))) / 1000;
    const baseline = (await timed(() => read(small))) / 100;
    rows.push({
      measure: `${name}, per ticket, of 1,000`,
      piroom: ms(each),
      baseline: `${ms(baseline)} of 100`,
      ratio: `${(each / baseline).toFixed(2)}x`,
      target: "≤ 1.5x",
      met: each <= 1.5 * baseline,
    });
  }
  return rows;
}

export async function measure(): Promise<Row[]> {
  const root = mkdtempSync(join(tmpdir(), "piroom-bench-"));
  try {
    return [
      await packetRow(root, "English", "A coupon takes a share off the total of the cart, and the result is rounded. "),
      await packetRow(root, "Chinese", "优惠券按比例减少购物车的总价，结果四舍五入。"),
      ...(await scalingRows(root)),
    ];
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
