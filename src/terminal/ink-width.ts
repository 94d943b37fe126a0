// Takes the place of string-width for Ink (see scripts/ink-swaps.mjs). Ink has three copies, each slow to load.
import { widthOf } from "./cells.ts";

export default widthOf;
