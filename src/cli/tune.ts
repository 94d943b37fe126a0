// `piroom tune`.
import { Refusal } from "../../state/refusal.ts";
import type { Common } from "./output.ts";

export async function tune(_tasks: string[], _options: Common): Promise<number> {
  throw new Refusal("tune is not there yet.");
}
