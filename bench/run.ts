// Runs the benchmarks named on the command line, or all of them, and prints a table for each.
import { readdirSync } from "node:fs";
import type { Row } from "./row.ts";

const all = readdirSync(import.meta.dirname).flatMap((file) => /^(.+)\.bench\.ts$/.exec(file)?.[1] ?? []);
const named = process.argv.slice(2);
const unknown = named.find((topic) => !all.includes(topic));
if (unknown) {
  console.error(`There is no benchmark "${unknown}" (${all.join(", ")} exist).`);
  process.exit(2);
}

for (const topic of named.length > 0 ? named : all) {
  const rows: Row[] = await (await import(`./${topic}.bench.ts`)).measure();
  console.log(`\n## ${topic}\n\n| measure | piroom | baseline | ratio | target | met |\n|${" --- |".repeat(6)}`);
  for (const { measure, piroom, baseline, ratio, target, met } of rows) {
    const verdict = met === undefined ? "" : met ? "yes" : "NO";
    console.log(`| ${[measure, piroom, baseline, ratio, target, verdict].map((cell) => cell ?? "").join(" | ")} |`);
  }
}
