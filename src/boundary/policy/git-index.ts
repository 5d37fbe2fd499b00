// Finds the submodules in git's index. The format is in git's gitformat-index(5).
import { KIB } from "../../base/limits.ts";

const HEADER_BYTES = 12;
const MODE_OFFSET = 24;
const HASH_OFFSET = 40;
const GITLINK_MODE = 0o160000;
const EXTENDED_FLAG = 0x4000;
const MAX_NAME_BYTES = 64 * KIB;

/** git's own variable-length number. */
function readVarint(index: Buffer, from: number): { value: number; end: number } {
  let at = from;
  let byte = index[at++] ?? 0;
  let value = byte & 0x7f;
  while (byte & 0x80) {
    byte = index[at++] ?? 0;
    value = (value + 1) * 0x80 + (byte & 0x7f);
  }
  return { value, end: at };
}

/** Their paths from the top of the worktree. Undefined for a version of the format that is not known. */
export function submodulesIn(index: Buffer, hashBytes: number): string[] | undefined {
  // git does nothing at all with such a file.
  if (index.length < HEADER_BYTES || index.toString("latin1", 0, 4) !== "DIRC") return [];
  const version = index.readUInt32BE(4);
  if (version < 2 || version > 4) return undefined;

  const submodules: string[] = [];
  const name = Buffer.allocUnsafe(MAX_NAME_BYTES);
  let nameLength = 0;
  let entry = HEADER_BYTES;
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    const flags = entry + HASH_OFFSET + hashBytes;
    if (flags + 2 > index.length) break;
    let start = flags + (index.readUInt16BE(flags) & EXTENDED_FLAG ? 4 : 2);
    let shared = 0;
    // Version 4 says how much to cut off the name before, and what to add.
    if (version === 4) {
      const cut = readVarint(index, start);
      shared = Math.max(0, nameLength - cut.value);
      start = cut.end;
    }
    const end = index.indexOf(0, start);
    if (end === -1) break;
    const isSubmodule = index.readUInt32BE(entry + MODE_OFFSET) === GITLINK_MODE;
    if (version === 4 || isSubmodule) nameLength = shared + index.copy(name, shared, start, end);
    if (isSubmodule && nameLength > 0) submodules.push(name.toString("utf8", 0, nameLength));
    // Older versions pad each entry with zeros to a multiple of eight bytes.
    entry = version === 4 ? end + 1 : entry + ((end - entry + 8) & ~7);
  }
  return submodules;
}
