// Takes tokens out of a stream. What replaces one has its length, so that lengths and offsets in the stream stay true.

/** A shorter one, as local model servers take, is an ordinary word too, and replacing it would damage replies. */
const MIN_CLEANED_LENGTH = 8;
/** Whether the end of a chunk is held back can be seen. So that depends on no more of a token than its start. */
const COMPARED_BYTES = 4;
const NOTHING = Buffer.alloc(0);
const LINE_FEED = 0x0a;

export interface Replacement {
  secret: Buffer;
  replacement: Buffer;
}

/** The characters that base64 gives `text` alone, after `offset` other bytes. */
function inBase64(text: string, offset: number): string {
  const encoded = Buffer.from("\0".repeat(offset) + text).toString("base64");
  return encoded.slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + text.length) * 4) / 3));
}

/** As it is, in a URL, in JSON, and in a Basic login with any name. */
function spellingsOf(text: string): string[] {
  const inJson = JSON.stringify(text).slice(1, -1);
  const inLogin = [0, 1, 2].map((offset) => inBase64(text, offset));
  return [text, encodeURIComponent(text), inJson, inJson.replaceAll("/", "\\/"), ...inLogin];
}

/** Programs escape `+`, `/` and `=` in many ways, so what lies between those is sought too. */
function piecesOf(token: string, standIn: string): [secret: string, replacement: string][] {
  if (!/^[\w.~+/=-]+$/.test(token)) return [];
  const pieces = [...token.matchAll(/[^+/=]+/g)].filter(
    ([piece]) => piece.length >= MIN_CLEANED_LENGTH && /\d|[a-z][A-Z]/.test(piece),
  );
  return pieces.map(({ 0: piece, index }) => [piece, standIn.slice(index)]);
}

export function replacementOf(secret: string, replacement: string): Replacement {
  const fitted = replacement.slice(0, secret.length).padEnd(secret.length, "x");
  return { secret: Buffer.from(secret, "latin1"), replacement: Buffer.from(fitted, "latin1") };
}

export function replacementsFor(tokens: readonly { token?: string; standIn: string }[]): Replacement[] {
  const bySecret = new Map<string, string>();
  for (const { token = "", standIn } of tokens) {
    if (token.length < MIN_CLEANED_LENGTH) continue;
    const standIns = spellingsOf(standIn);
    const spelled = spellingsOf(token).map((secret, index): [string, string] => [secret, standIns[index] ?? ""]);
    for (const [secret, replacement] of [...spelled, ...piecesOf(token, standIn)])
      if (!bySecret.has(secret)) bySecret.set(secret, replacement);
  }
  return Array.from(bySecret, ([secret, replacement]) => replacementOf(secret, replacement));
}

/** Changes `bytes` in place. */
export function clean(bytes: Buffer, replacements: readonly Replacement[]): Buffer {
  for (const { secret, replacement } of replacements) {
    for (let at = bytes.indexOf(secret); at !== -1; at = bytes.indexOf(secret, at + 1)) replacement.copy(bytes, at);
  }
  return bytes;
}

/** Where the end of `bytes` begins to look like a token that the next chunk could complete. */
function startOfDoubt(bytes: Buffer, { secret }: Replacement): number {
  const earliest = Math.max(0, bytes.length - secret.length + 1);
  for (let at = earliest; at < bytes.length; at++) {
    if (bytes[at] !== secret[0]) continue;
    const length = Math.min(COMPARED_BYTES, bytes.length - at);
    if (secret.compare(bytes, at, at + length, 0, length) === 0 && !bytes.includes(LINE_FEED, at)) return at;
  }
  return bytes.length;
}

export class Cleaner {
  readonly #replacements: readonly Replacement[];
  #held: Buffer = NOTHING;

  constructor(replacements: readonly Replacement[]) {
    this.#replacements = replacements;
  }

  /** Returns what can be passed on now. It may change `chunk`. */
  push(chunk: Buffer): Buffer {
    const bytes = clean(this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk, this.#replacements);
    const end = Math.min(bytes.length, ...this.#replacements.map((each) => startOfDoubt(bytes, each)));
    this.#held = end === bytes.length ? NOTHING : Buffer.from(bytes.subarray(end));
    return bytes.subarray(0, end);
  }

  end(): Buffer {
    const rest = this.#held;
    this.#held = NOTHING;
    return rest;
  }
}
