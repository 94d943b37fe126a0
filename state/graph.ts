// The shape of a ticket graph. Every function here takes a graph with no cycle.

export interface GraphNode {
  id: string;
  blockers: readonly string[];
}

/** The ids that wait directly for each ticket. */
function dependants(tickets: readonly GraphNode[]): Map<string, string[]> {
  const found = new Map(tickets.map((ticket) => [ticket.id, [] as string[]]));
  for (const ticket of tickets) for (const blocker of ticket.blockers) found.get(blocker)?.push(ticket.id);
  return found;
}

/** Tickets that can run together, in order. Blockers that are not among `tickets` count as met. */
export function waves(tickets: readonly GraphNode[]): string[][] {
  const after = dependants(tickets);
  const unmet = new Map(tickets.map((ticket) => [ticket.id, ticket.blockers.filter((id) => after.has(id)).length]));
  const result: string[][] = [];
  let wave = [...unmet].filter(([, count]) => count === 0).map(([id]) => id);
  while (wave.length > 0) {
    result.push(wave);
    wave = wave
      .flatMap((id) => after.get(id) ?? [])
      .filter((id) => unmet.set(id, (unmet.get(id) ?? 0) - 1).get(id) === 0);
  }
  return result;
}

/** How many tickets lie on the longest chain that starts at each one, itself included. */
export function remainingPath(tickets: readonly GraphNode[]): Map<string, number> {
  const after = dependants(tickets);
  const length = new Map<string, number>();
  for (const id of waves(tickets).flat().reverse()) {
    length.set(id, 1 + Math.max(0, ...(after.get(id) ?? []).map((next) => length.get(next) ?? 0)));
  }
  return length;
}

/** The longest chain. */
export function criticalPath(tickets: readonly GraphNode[]): string[] {
  const after = dependants(tickets);
  const length = remainingPath(tickets);
  const longest = (ids: string[]) => ids.toSorted((a, b) => (length.get(b) ?? 0) - (length.get(a) ?? 0))[0];
  const path: string[] = [];
  for (let id = longest([...after.keys()]); id !== undefined; id = longest(after.get(id) ?? [])) path.push(id);
  return path;
}
