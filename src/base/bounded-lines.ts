const NOTE_BYTES = 200;

/** Lines joined within `budget` bytes. When some are left out, `note` makes the last line. */
export function boundedLines(lines: readonly string[], budget: number, note: (shown: number) => string): string {
  let bytes = 0;
  const firstOver = (limit: number): number => {
    bytes = 0;
    return lines.findIndex((line) => (bytes += Buffer.byteLength(line) + 1) > limit);
  };
  if (firstOver(budget) === -1) return lines.join("\n");
  const shown = firstOver(budget - NOTE_BYTES);
  return [...lines.slice(0, shown), note(shown)].join("\n");
}

/** A name as one line: one that holds a line break is given as a JSON string. */
export function oneLine(name: string): string {
  return /[\n\r]/.test(name) ? JSON.stringify(name) : name;
}
