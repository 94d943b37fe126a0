// `piroom replay`.
import { Refusal } from "../../state/refusal.ts";
import type { Common } from "./output.ts";

export async function replay(_tasks: string[], _options: Common): Promise<number> {
  throw new Refusal("replay is not there yet.");
}
