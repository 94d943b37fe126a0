// A list that is longer than its box, with one row selected.
import { exactly, unstyled } from "../../src/terminal/lines.ts";
import { selected as inverse } from "../../src/terminal/style.ts";

/** The first item in view: the selected one stays in the middle. */
export function listTop(count: number, selected: number, height: number): number {
  return Math.max(0, Math.min(selected - Math.floor(height / 2), count - height));
}

export function listRows<Item>(
  items: readonly Item[],
  selected: number,
  { width, height }: { width: number; height: number },
  row: (item: Item) => string,
): string[] {
  const top = listTop(items.length, selected, height);
  return items
    .slice(top, top + height)
    .map((item, index) => (top + index === selected ? inverse(exactly(unstyled(row(item)), width)) : row(item)));
}

/** The item `by` places on, round the ends. From an item that is not in the list, the first or the last. */
export function neighbour<Item>(items: readonly Item[], from: Item | undefined, by: number): Item | undefined {
  const index = from === undefined ? -1 : items.indexOf(from);
  return items.at(index < 0 ? Math.min(0, by) : (index + by) % items.length);
}
