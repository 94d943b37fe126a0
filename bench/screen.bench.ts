// The screen at 200x50, beside stock Ink: sixteen streaming panes, an idle room, and very long documents.
// PIROOM_BENCH_HEAP_MINUTES=10 adds the long run for the heap, after a minute that fills the panes.
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { build } from "esbuild";
import { shownRun, shownTicket, shownView } from "../test/support/memory-room.ts";
import { shopRoom } from "../test/support/shop-room.ts";
import { PIROOM } from "./rig.ts";
import { median, percentile, type Row } from "./row.ts";
import { type Screen, startScreen } from "./screen-rig.ts";

const ROOT = join(import.meta.dirname, "..");
const PANES = 16;
const TOKENS_PER_SECOND = 50;
const UPDATE_MS = 50;
const MB = 1024 * 1024;

/** The command as `npm run build` makes it, but with stock Ink on the real stdout. */
async function bundleStock(outdir: string): Promise<string> {
  const useStock = {
    name: "stock-ink",
    setup(esbuild) {
      esbuild.onResolve({ filter: /\/screen\.ts$/ }, () => ({ path: join(ROOT, "bench/screen-stock.ts") }));
      esbuild.onLoad({ filter: /\/ink\/build\/devtools\.js$/ }, () => ({ contents: "" }));
    },
  };
  await build({
    entryPoints: { piroom: join(ROOT, "src/cli/main.ts") },
    outdir: join(outdir, "dist"),
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    platform: "node",
    jsx: "automatic",
    external: ["@mariozechner/pi-coding-agent", "@mariozechner/pi-ai"],
    define: { "process.env.NODE_ENV": '"production"' },
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
    plugins: [useStock],
  });
  copyFileSync(join(ROOT, "package.json"), join(outdir, "package.json"));
  return join(outdir, "dist/piroom.js");
}

const WORDS =
  "the total of each cart is rounded once, after `percentOf` has run, so that **every** coupon test passes.";
const idOf = (index: number) => String(index + 1).padStart(2, "0");

function featureOf(count: number, live: number) {
  const tickets = Array.from({ length: count }, (_, index) =>
    shownTicket(idOf(index), `Ticket number ${index + 1}`, {
      branch: `piroom/cart/${idOf(index)}`,
      ...(index >= live && { stage: "waiting", blockers: [idOf(index - live)] }),
    }),
  );
  return { view: shownView([shownRun("cart", tickets)]), answers: { telemetry: shopRoom().answers?.telemetry } };
}

/** Markdown in paragraphs and lists, a word a token. Every 300 tokens a step ends, with a tool call. */
function stream({ room }: Screen): () => void {
  const words = WORDS.split(" ");
  const began = performance.now();
  let sent = 0;
  const timer = setInterval(() => {
    const due = Math.floor(((performance.now() - began) / 1000) * TOKENS_PER_SECOND);
    for (let pane = 0; pane < PANES; pane++) {
      const task = `cart/${idOf(pane)}`;
      const put = (entry) => room.follower?.entry(task, { op: "put", entry });
      for (let token = sent; token < due; token++) {
        const at = token + pane * 19;
        const step = Math.floor(at / 300);
        if (token === 0 || at % 300 === 0) {
          put({
            id: `t${step}`,
            kind: "tool",
            tool: "bash",
            summary: "npm test",
            status: "ok",
            text: WORDS.repeat(20),
          });
          put({ id: `s${step}`, kind: "text", text: "" });
          const run = room.view.runs.cart;
          const usage = { steps: step + 1, tokens: at * 9, usd: step / 100, ms: 0 };
          const tickets = run.tickets.with(pane, { ...run.tickets[pane], usage });
          const live = { activity: { kind: "model", since: Date.now() }, context: { tokens: at, window: 200_000 } };
          room.view = { ...room.view, runs: { cart: { ...run, tickets } }, live: { ...room.view.live, [task]: live } };
        }
        const gap = at % 100 === 0 ? "\n\n" : at % 300 > 200 && at % 20 === 0 ? "\n- " : " ";
        const word = at % 31 === 0 ? `n${at}` : words[(at * 7) % words.length];
        room.follower?.entry(task, { op: "append", id: `s${step}`, text: gap + word });
      }
    }
    sent = due;
    room.follower?.flush(room.view);
  }, UPDATE_MS);
  return () => clearInterval(timer);
}

async function over(screen: Screen, ms: number) {
  const [before, bytes, began] = [await screen.usage(), screen.count.bytes, performance.now()];
  await pause(ms);
  const [after, seconds] = [await screen.usage(), (performance.now() - began) / 1000];
  const cpu = (after.cpuMs - before.cpuMs) / 10 / seconds;
  return { cpu, kbs: (screen.count.bytes - bytes) / 1024 / seconds, rss: after.rss / MB };
}

/** The 95th percentile of `count` keys. `state` is what the key changes on the screen. */
async function keys(screen: Screen, count: number, key: (index: number) => string, state: () => unknown) {
  const times: number[] = [];
  for (let index = 0; index < count; index++) {
    const before = state();
    times.push(await screen.press(key(index), () => state() !== before && state() !== undefined));
    // Not a multiple of the room's beat, so that keys land at every point of it.
    await pause(23);
  }
  return percentile(times, 0.95);
}

function selectedTicket({ terminal }: Screen): string | undefined {
  const { active } = terminal.term.buffer;
  for (let y = 2; y < 40; y++) {
    const line = active.getLine(active.baseY + y);
    if (line?.getCell(6)?.isInverse()) return /number \d+/.exec(line.translateToString(true, 0, 40))?.[0];
  }
  return undefined;
}

async function busyRoom(start: (setup) => Promise<Screen>, heapMinutes: number) {
  const firstFrames: number[] = [];
  for (let round = 0; round < 5; round++) {
    const screen = await start(featureOf(PANES, PANES));
    firstFrames.push(screen.firstFrameMs);
    await screen.close();
  }
  const screen = await start(featureOf(PANES, PANES));
  const clearsAtStart = screen.count.clears;
  const stop = stream(screen);
  await pause(5000);
  const busy = await over(screen, 8000);
  const keyMs = await keys(
    screen,
    100,
    (index) => "jk"[index % 2],
    () => selectedTicket(screen),
  );
  const heaps: number[] = [];
  for (let minute = 0; minute <= heapMinutes && heapMinutes > 0; minute++) {
    await pause(60_000);
    heaps.push((await screen.heap()) / MB);
  }
  stop();
  screen.room.follower?.flush({ ...screen.room.view, live: {} });
  await pause(4000);
  const idle = await over(screen, 4000);
  await screen.close();
  return { firstFrame: median(firstFrames), ...busy, keyMs, heaps, idle, clears: screen.count.clears - clearsAtStart };
}

async function scrolling(start: (setup) => Promise<Screen>, size: { tickets: number; lines: number; diff: number }) {
  const setup = featureOf(size.tickets, 4);
  const numbered = (count: number, line: (index: number) => string) =>
    Array.from({ length: count }, (_, index) => line(index)).join("\n");
  const transcript = [{ id: "1", kind: "text", text: numbered(size.lines, (index) => `- line ${index}: ${WORDS}`) }];
  const hunk = numbered(size.diff, (index) => `+const line${index} = "${WORDS}";`);
  const patch = `diff --git a/a.ts b/a.ts\n--- /dev/null\n+++ b/a.ts\n@@ -0,0 +1,${size.diff} @@\n${hunk}\n`;
  const screen = await start({ ...setup, answers: { ...setup.answers, transcript, diff: { files: [], patch } } });
  const shows = (text: string) => () => screen.terminal.text().includes(text);
  const lastRow = () => screen.terminal.term.buffer.active.getLine(45)?.translateToString();
  const back = (there: string, again: string) => (index: number) => (index % 4 < 2 ? there : again);

  // From the middle of the list on, every key scrolls it.
  await keys(
    screen,
    size.tickets / 20,
    () => " ",
    () => selectedTicket(screen),
  );
  const tickets = await keys(screen, 100, back("j", "k"), () => selectedTicket(screen));
  await screen.press("g1", () => selectedTicket(screen) === "number 1");
  await screen.press("z", shows(`line ${size.lines - 1}:`));
  const session = await keys(screen, 100, back("b", " "), lastRow);
  await screen.press("d", shows("const line0 "));
  const diff = await keys(screen, 100, back(" ", "b"), lastRow);
  await screen.close();
  return { tickets, session, diff };
}

function heapRow(heaps: number[]): Row {
  const measure = "16 panes: heap, minute by minute";
  if (heaps.length === 0) return { measure, piroom: "set PIROOM_BENCH_HEAP_MINUTES=10" };
  const piroom = `${heaps.map((heap) => heap.toFixed(1)).join(", ")} MB`;
  return { measure, piroom, target: "≤ 1 MB more", met: Math.max(...heaps) - heaps[0] <= 1 };
}

export async function measure(): Promise<Row[]> {
  const dir = mkdtempSync(join(tmpdir(), "piroom-screen-"));
  let screens = 0;
  const starter = (entry: string) => (setup) => startScreen(entry, join(dir, `repo-${screens++}`), setup);
  const heapMinutes = Number(process.env.PIROOM_BENCH_HEAP_MINUTES ?? 0);
  try {
    const [lean, plain] = [starter(PIROOM), starter(await bundleStock(join(dir, "stock")))];
    const [ours, stock] = [await busyRoom(lean, heapMinutes), await busyRoom(plain, 0)];
    const small = await scrolling(lean, { tickets: 60, lines: 200, diff: 200 });
    const large = await scrolling(lean, { tickets: 500, lines: 50_000, diff: 20_000 });

    const row = (measure: string, pick: (figures: typeof ours) => number, unit: string, limit?: number): Row => ({
      measure,
      piroom: `${pick(ours).toFixed(1)}${unit}`,
      baseline: `${pick(stock).toFixed(1)}${unit} (stock Ink)`,
      ratio: pick(ours) >= 0.05 ? `${(pick(stock) / pick(ours)).toFixed(1)}x` : "",
      ...(limit !== undefined && { target: `≤ ${limit}${unit}`, met: pick(ours) <= limit }),
    });
    const scrolled = (measure: string, key: keyof typeof small, smaller: string): Row => ({
      measure: `key to screen p95, ${measure}`,
      piroom: `${large[key].toFixed(1)} ms`,
      baseline: `${small[key].toFixed(1)} ms (${smaller})`,
      target: "≤ 10 ms",
      met: large[key] <= 10,
    });
    return [
      row("16 panes: key to screen p95", (figures) => figures.keyMs, " ms", 10),
      row("16 panes: CPU of the screen", (figures) => figures.cpu, "%", 15),
      row("16 panes: bytes to the terminal", (figures) => figures.kbs, " KB/s", 30),
      row("16 panes: full clears", (figures) => figures.clears, "", 0),
      row("16 panes: resident memory", (figures) => figures.rss, " MB"),
      row("idle: CPU", (figures) => figures.idle.cpu, "%", 0.5),
      row("idle: bytes", (figures) => figures.idle.kbs * 1024, " B/s", 0),
      row("first frame, from the start of the process", (figures) => figures.firstFrame, " ms", 300),
      heapRow(ours.heaps),
      scrolled("500 tickets", "tickets", "60 tickets"),
      scrolled("a 50,000-line session", "session", "200 lines"),
      scrolled("a 20,000-line diff", "diff", "200 lines"),
    ];
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
