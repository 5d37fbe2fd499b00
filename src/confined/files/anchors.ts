// An anchor is the hash of a rare run of characters in a text that will be looked for. The text can be only where its
// anchor is, and one pass over a file finds the anchors of any number of texts. Equal hashes cost time, and nothing else.

// Each length in use costs a pass.
const RUN_LENGTHS = [128, 64, 32, 16, 12, 8, 6, 4, 3, 2, 1];
const BASE = 0x01000193;
const MIXER = 0x9e3779b1;
// Small enough for the engine to keep as a plain integer.
const HASH_BITS = 30;
const TABLE_BITS = 20;

const slotOf = (hash: number): number => hash >>> (HASH_BITS - TABLE_BITS);

/** Visits the rolling hash of each run of `length` characters. */
function eachRun(text: string, length: number, visit: (hash: number) => void): void {
  let leavingWeight = 1;
  for (let index = 0; index < length; index++) leavingWeight = Math.imul(leavingWeight, BASE);
  let sum = 0;
  for (let index = 0; index < text.length; index++) {
    sum = (Math.imul(sum, BASE) + text.charCodeAt(index)) | 0;
    if (index >= length) sum = (sum - Math.imul(text.charCodeAt(index - length), leavingWeight)) | 0;
    if (index >= length - 1) visit(Math.imul(sum, MIXER) >>> (32 - HASH_BITS));
  }
}

const runLengthFor = (text: string): number | undefined => RUN_LENGTHS.find((length) => length <= text.length);

function rarestRun(text: string, length: number, counts: Uint32Array): number {
  let rarest = 0;
  let lowest = Infinity;
  eachRun(text, length, (hash) => {
    const count = counts[slotOf(hash)] ?? 0;
    if (count >= lowest) return;
    rarest = hash;
    lowest = count;
  });
  return rarest;
}

export class Anchors {
  /** The length of the longest run. */
  readonly reach: number;
  readonly #lengths: number[];
  readonly #byText = new Map<string, number>();
  readonly #all = new Set<number>();
  /** Rules out nearly every run sooner than the set can. */
  readonly #usedSlots = new Uint8Array(2 ** TABLE_BITS);

  /** What is rare is judged by `samples`. */
  constructor(texts: readonly string[], samples: readonly string[]) {
    this.#lengths = [...new Set(texts.flatMap((text) => runLengthFor(text) ?? []))];
    this.reach = Math.max(0, ...this.#lengths);
    for (const length of this.#lengths) {
      const counts = new Uint32Array(2 ** TABLE_BITS);
      const count = (hash: number): void => {
        counts[slotOf(hash)] = (counts[slotOf(hash)] ?? 0) + 1;
      };
      for (const sample of samples) eachRun(sample, length, count);
      for (const text of texts) if (runLengthFor(text) === length) this.#add(text, rarestRun(text, length, counts));
    }
  }

  #add(text: string, anchor: number): void {
    this.#byText.set(text, anchor);
    this.#all.add(anchor);
    this.#usedSlots[slotOf(anchor)] = 1;
  }

  /** An empty text has none. */
  of(text: string): number | undefined {
    return this.#byText.get(text);
  }

  foundIn(text: string): number[] {
    const found = new Set<number>();
    const visit = (hash: number): void => {
      if (this.#usedSlots[slotOf(hash)] && this.#all.has(hash)) found.add(hash);
    };
    for (const length of this.#lengths) eachRun(text, length, visit);
    return [...found];
  }
}
