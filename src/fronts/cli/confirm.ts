import { createInterface } from "node:readline/promises";
import { ANSWER_GUARD_MS } from "../../base/limits.ts";
import { visible } from "../../base/text.ts";

export const canConfirm = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** Shows `lines` and asks on the terminal. Anything but a plain yes is a no, and type-ahead is dropped. */
export async function confirm(lines: readonly string[], question: string): Promise<boolean> {
  process.stderr.write(lines.map((line) => `${visible(line)}\n`).join(""));
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => prompt.once("close", () => resolve("")));
  try {
    for (;;) {
      const shown = performance.now();
      const answer = await Promise.race([prompt.question(`${question} [y/N] `).catch(() => ""), closed]);
      if (!/^y(es)?$/i.test(answer.trim())) return false;
      if (performance.now() - shown >= ANSWER_GUARD_MS) return true;
    }
  } finally {
    prompt.close();
  }
}
