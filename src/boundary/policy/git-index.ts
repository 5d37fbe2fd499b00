// Reads git's index. The format is in git's gitformat-index(5).
import { KIB, MIB } from "../../base/limits.ts";

export const MAX_INDEX_BYTES = 256 * MIB;
export const [SHA1_BYTES, SHA256_BYTES] = [20, 32];
const HEADER_BYTES = 12;
const MODE_OFFSET = 24;
export const HASH_OFFSET = 40;
export const GITLINK_MODE = 0o160000;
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

export interface IndexEntry {
  /** Where it begins in the index. */
  offset: number;
  mode: number;
  /** Its path from the top of the worktree. It can be asked for only while the entry is being visited. */
  name(encoding: "utf8" | "latin1"): string;
}

/** Returns where the entries end. Undefined for a version of the format that is not known. */
export function visitIndex(index: Buffer, hashBytes: number, visit: (entry: IndexEntry) => void): number | undefined {
  // git does nothing at all with such a file.
  if (index.length < HEADER_BYTES || index.toString("latin1", 0, 4) !== "DIRC") return 0;
  const version = index.readUInt32BE(4);
  if (version < 2 || version > 4) return undefined;

  const spelled = Buffer.allocUnsafe(MAX_NAME_BYTES);
  let length = 0;
  let [start, end] = [0, 0];
  const name: IndexEntry["name"] = (encoding) =>
    version === 4 ? spelled.toString(encoding, 0, length) : index.toString(encoding, start, end);
  let offset = HEADER_BYTES;
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    const flags = offset + HASH_OFFSET + hashBytes;
    if (flags + 2 > index.length) break;
    start = flags + (index.readUInt16BE(flags) & EXTENDED_FLAG ? 4 : 2);
    let shared = 0;
    // Version 4 says how much to cut off the name before, and what to add.
    if (version === 4) {
      const cut = readVarint(index, start);
      shared = Math.max(0, length - cut.value);
      start = cut.end;
    }
    end = index.indexOf(0, start);
    if (end === -1) break;
    if (version === 4) length = shared + index.copy(spelled, shared, start, end);
    visit({ offset, mode: index.readUInt32BE(offset + MODE_OFFSET), name });
    // Older versions pad each entry with zeros to a multiple of eight bytes.
    offset = version === 4 ? end + 1 : offset + ((end - offset + 8) & ~7);
  }
  return offset;
}

/** Their paths from the top of the worktree. Undefined for a version of the format that is not known. */
export function submodulesIn(index: Buffer, hashBytes: number): string[] | undefined {
  const submodules: string[] = [];
  const end = visitIndex(index, hashBytes, (entry) => {
    if (entry.mode === GITLINK_MODE) submodules.push(entry.name("utf8").slice(0, MAX_NAME_BYTES));
  });
  return end === undefined ? undefined : submodules.filter((path) => path !== "");
}
