// The start of a push, as gitprotocol-pack(5) has it: lines that each begin with their length, and then "0000".

export interface RefUpdate {
  ref: string;
  action: "made" | "moved" | "deleted";
  from: string;
  to: string;
}

const ID = "[0-9a-f]{40}|[0-9a-f]{64}";
const COMMAND = new RegExp(String.raw`^(${ID}) (${ID}) (refs/[^\0-\x20\x7f]+)(?:\0[ -~]*)?\n?$`);
const SHALLOW = new RegExp(String.raw`^shallow (${ID})\n?$`);
const LENGTH_BYTES = 4;

const isAbsent = (id: string): boolean => /^0+$/.test(id);

/** `unreadable` covers all that a server might take for a command which is not listed here, a signed push included. */
export function parsePush(bytes: Buffer): RefUpdate[] | "incomplete" | "unreadable" {
  const updates: RefUpdate[] = [];
  for (let offset = 0; offset + LENGTH_BYTES <= bytes.length;) {
    const digits = bytes.toString("latin1", offset, offset + LENGTH_BYTES);
    if (digits === "0000") return updates;
    const length = /^[0-9a-f]{4}$/.test(digits) ? parseInt(digits, 16) : 0;
    if (length <= LENGTH_BYTES) return "unreadable";
    if (offset + length > bytes.length) break;
    const line = bytes.toString("utf8", offset + LENGTH_BYTES, offset + length);
    offset += length;
    if (SHALLOW.test(line)) continue;

    const [, from, to, ref] = COMMAND.exec(line) ?? [];
    if (!from || !to || !ref) return "unreadable";
    let action: RefUpdate["action"] = "moved";
    if (isAbsent(from)) action = "made";
    if (isAbsent(to)) action = "deleted";
    updates.push({ ref, action, from, to });
  }
  return "incomplete";
}
