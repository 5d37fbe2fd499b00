import { createInterface } from "node:readline/promises";
import { ANSWER_GUARD_MS } from "../../base/limits.ts";

// The question may wrap, or be asked again.
const QUESTION_ROWS = 3;

export const canConfirm = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/**
 * Shows `lines` and asks on the terminal. What does not fit is shown a page at a time, before the question. Anything
 * but a plain yes is a no, and type-ahead is dropped.
 */
export async function confirm(lines: readonly string[], question: string): Promise<boolean> {
  // Measuring the width of text is slow to load, and most starts ask nothing.
  const [{ exactSpans }, { layOut }, { paint }] = await Promise.all([
    import("../screen/render/exact.ts"),
    import("../screen/layout.ts"),
    import("../screen/style.ts"),
  ]);
  const output = process.stderr;
  const prompt = createInterface({ input: process.stdin, output });
  const closed = new Promise<undefined>((resolve) => {
    prompt.on("close", () => resolve(undefined)).on("error", () => resolve(undefined));
  });

  async function agrees(text: string, yes: RegExp): Promise<boolean> {
    for (;;) {
      const shown = performance.now();
      const answer = await Promise.race([prompt.question(text).catch(() => undefined), closed]);
      if (answer === undefined || !yes.test(answer.trim())) return false;
      if (performance.now() - shown >= ANSWER_GUARD_MS) return true;
    }
  }

  const columns = (output.columns || 80) - 1;
  const unshown = lines.flatMap((line) =>
    layOut({ spans: exactSpans(line, "plain"), continuation: [["plain", "  ↳ "]] }, columns),
  );
  try {
    for (;;) {
      const page = unshown.splice(0, Math.max(1, (output.rows || 24) - QUESTION_ROWS));
      output.write(page.map((row) => `${paint(row, false)}\n`).join(""));
      if (unshown.length === 0) return await agrees(`${question} [y/N] `, /^y(es)?$/i);
      if (!(await agrees(`${unshown.length} more to read. Go on? [Y/n] `, /^(y(es)?)?$/i))) return false;
    }
  } finally {
    prompt.close();
  }
}
