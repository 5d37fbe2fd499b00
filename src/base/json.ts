/** The value that `text` spells, or undefined when it is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** The first items, as many as fit in `budget` bytes of JSON. */
export function firstThatFit<Item>(items: Item[], budget: number): Item[] {
  let bytes = 0;
  const over = items.findIndex((item) => (bytes += jsonBytes(item) + 1) > budget);
  return over === -1 ? items : items.slice(0, over);
}
