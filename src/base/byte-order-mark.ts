// The mark of UTF-32LE begins with that of UTF-16LE, so it comes first.
const MARKS: [hex: string, encoding: string][] = [
  ["efbbbf", "utf-8"],
  ["fffe0000", "utf-32le"],
  ["0000feff", "utf-32be"],
  ["fffe", "utf-16le"],
  ["feff", "utf-16be"],
];

/** The encoding that a file declares in its first bytes. */
export function markedEncoding(bytes: Buffer): string | undefined {
  const start = bytes.toString("hex", 0, 4);
  return MARKS.find(([hex]) => start.startsWith(hex))?.[1];
}
