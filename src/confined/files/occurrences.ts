// Finds a text in time that follows the size, by Knuth, Morris and Pratt. `indexOf` alone takes the product of the two
// lengths when both repeat themselves, as one long line of padding does.

// `indexOf` is quick for a text of this length, whatever it holds.
const SKIP_LENGTH = 32;

/** For each start of `wanted`, the length of the longest shorter start with which it also ends. */
function bordersOf(wanted: string): Int32Array {
  const borders = new Int32Array(wanted.length + 1);
  let length = 0;
  for (let index = 1; index < wanted.length; index++) {
    while (length > 0 && wanted[index] !== wanted[length]) length = borders[length] ?? 0;
    if (wanted[index] === wanted[length]) length++;
    borders[index + 1] = length;
  }
  return borders;
}

/** Where `wanted` begins in `text`. Unless they may overlap, each occurrence begins after the end of the last. */
export function positionsOf(text: string, wanted: string, mayOverlap: boolean = false): number[] {
  if (wanted === "") return [];
  const borders = bordersOf(wanted);
  const head = wanted.slice(0, SKIP_LENGTH);
  const positions: number[] = [];
  let matched = 0;
  for (let index = 0; index < text.length; index++) {
    if (matched === 0) index = text.indexOf(head, index);
    if (index === -1) break;
    while (matched > 0 && text[index] !== wanted[matched]) matched = borders[matched] ?? 0;
    if (text[index] === wanted[matched]) matched++;
    if (matched < wanted.length) continue;
    positions.push(index + 1 - matched);
    matched = mayOverlap ? (borders[matched] ?? 0) : 0;
  }
  return positions;
}

/** For rising positions, how many of `marks` lie before each. */
export function counter(marks: readonly number[]): (position: number) => number {
  let passed = 0;
  return (position) => {
    while ((marks[passed] ?? Infinity) < position) passed++;
    return passed;
  };
}
