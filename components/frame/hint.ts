// A key beside what it does.
import { oneLine } from "../../src/terminal/sanitize.ts";
import { accent } from "../../src/terminal/style.ts";

export const hint = (key: string, label: string) => `${accent(key)} ${oneLine(label)}`;

export const HINT_GAP = "  ";
