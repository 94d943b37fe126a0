// The top line: where we are, how far the feature has come, and what needs the person.

import { memo } from "react";
import { widthOf } from "../../src/terminal/cells.ts";
import { spread } from "../../src/terminal/lines.ts";
import { oneLine } from "../../src/terminal/sanitize.ts";
import { accent, attention, bad, good, muted, selected, strong } from "../../src/terminal/style.ts";
import type { FeatureStage, Run } from "../../state/run.ts";
import { progressOf, stageUnderWay } from "../../state/stages.ts";
import { Rows } from "./rows.tsx";

const STEPS: [name: string, stages: FeatureStage[]][] = [
  ["research", ["researching"]],
  ["grill", ["grilling"]],
  ["spec", ["spec-review"]],
  ["tickets", ["ticket-review"]],
  ["implement", ["ready", "implementing"]],
  ["review", ["reviewing"]],
  ["land", ["accepted"]],
];

/** All the steps, and the present one alone. */
function track(run: Run): [string, string] {
  const stage = stageUnderWay(run);
  const at = run.landed ? STEPS.length : STEPS.findIndex(([, stages]) => stages.includes(stage));
  const { merged, wanted } = progressOf(run.tickets);
  const words =
    stage === "implementing" ? `${stage} ${merged}/${wanted}` : stage === "accepted" ? "ready to land" : stage;
  const present = run.stage === "blocked" ? bad(strong(`✗ blocked in ${words}`)) : accent(strong(`▸ ${words}`));
  const steps = STEPS.map(([name], index) =>
    index === at ? present : index < at ? `${good("✓")} ${muted(name)}` : muted(`· ${name}`),
  );
  // An import was never researched or grilled.
  return [steps.slice(run.request === undefined ? 3 : 0).join("  "), run.landed ? good("✓ landed") : present];
}

export const projectName = (root: string) => oneLine(root.split("/").at(-1) ?? "");

export const needsYou = (count: number) => `${count} ${count === 1 ? "needs" : "need"} you`;

interface Props {
  readonly width: number;
  readonly root: string;
  readonly run: Run | undefined;
  readonly waiting: number;
}

export const Header = memo(function Header({ width, root, run, waiting }: Props) {
  const place = ` ${strong("piroom")}  ${projectName(root)}${run ? ` ${muted("›")} ${strong(oneLine(run.id))}` : ""}`;
  const flag = waiting > 0 ? `${attention(selected(strong(` ⚑ ${needsYou(waiting)} `)))} ` : "";
  const [whole, short] = run ? track(run) : ["", ""];
  const stages = widthOf(`${place}   ${whole}`) + 18 <= width ? whole : short;
  return <Rows width={width} lines={[spread(`${place}   ${stages}`, flag, width)]} />;
});
