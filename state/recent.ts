// Keeps a map that serves as a cache from growing without end.

/** Sets `key` as the newest entry, and forgets the oldest when there are more than `most`. */
export function remember<Key, Value>(map: Map<Key, Value>, key: Key, value: Value, most: number): void {
  map.delete(key);
  map.set(key, value);
  if (map.size > most) map.delete(map.keys().next().value ?? key);
}
