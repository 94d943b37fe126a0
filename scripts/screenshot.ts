// Makes docs/screen.svg: plays the demo by keys on a real terminal, and draws the screen while three tickets run.
import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { planDemo, shellWithPiroom, when } from "../test/support/demo-by-keys.ts";
import { terminalSvg } from "./terminal-svg.ts";

const pty = shellWithPiroom("piroom demo", { cwd: tmpdir(), width: 144, height: 34 });
const { terminal } = pty;
try {
  await planDemo(pty);
  await when(pty, "a accept", "a");
  // Tax rules is the first of the three to be proposed. Selecting it also clears the last notice.
  await when(pty, /\[3\] 04 Gift cards/, "2");
  await pty.until(() => terminal.text().includes("⚑ Accept") && !terminal.term.modes.synchronizedOutputMode);
  writeFileSync(new URL("../docs/screen.svg", import.meta.url), terminalSvg(terminal.term));
  console.log(terminal.text());
} finally {
  pty.send("\x03");
  await pty.exited;
}
