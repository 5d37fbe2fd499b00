import { readSync } from "node:fs";

export function readAt(fd: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  let filled = 0;
  // Files in /proc come a page at a time.
  for (let got = -1; got !== 0 && filled < length; filled += got)
    got = readSync(fd, bytes, filled, length - filled, position + filled);
  return bytes.subarray(0, filled);
}
