// Makes a function of the agent's JavaScript, whose value is that of the last statement. `eval` gives that value, but
// allows no `await`. For such a script the last statement is found by asking the compiler where the text can be split.
import { Script } from "node:vm";

const MAX_SPLITS = 500;
const COMMENTS = /\/\/.*|\/\*[^]*?\*\//g;
const DECLARATION = /^(async\s+function|function|class)\b/;
// After a line with no semicolon, these go on with its expression.
const CONTINUATION = /^[([`+\-/]/;

export interface PageFunction {
  /** A function of the element. */
  source: string;
  /** Whether a value that a console would show may be lost. */
  losesValue: boolean;
}

/** It only compiles the code, and runs none of it. */
function compiles(code: string): boolean {
  try {
    new Script(code);
    return true;
  } catch {
    return false;
  }
}

const withBody = (body: string): string => `async (element) => {${body}\n}`;

/** Whether `head` is whole statements. A stray `@` compiles only in a comment. */
function isWhole(head: string): boolean {
  return compiles(withBody(head)) && !compiles(withBody(`${head} @`));
}

/** The script with `return` before its last statement, if that is an expression. */
function returningLast(text: string): string | undefined {
  const splits = [0, ...Array.from(text.matchAll(/[;}\n]/g), ({ index }) => index + 1)];
  let end = text.length;
  for (const split of splits.slice(-MAX_SPLITS).toReversed()) {
    const head = text.slice(0, split);
    if (!isWhole(head)) continue;
    const tail = text.slice(split, end).replace(/;\s*$/, "");
    const code = tail.replace(COMMENTS, "").trim();
    if (code === "") end = split;
    if (DECLARATION.test(code)) return undefined;
    if (CONTINUATION.test(code) && compiles(withBody(`${head}\n, _`))) continue;
    const source = withBody(`${head}\n;return (${tail}\n)`);
    if (compiles(source)) return source;
  }
  return undefined;
}

export function asFunction(text: string): PageFunction {
  const expression = `async (element) => (${text.replace(/;\s*$/, "")}\n)`;
  if (compiles(expression)) return { source: expression, losesValue: false };
  // A plain script takes `await (x)` for a call. A static block does not.
  const awaits = /\bawait\b/.test(text) && !compiles(`(class { static {${text}\n} })`);
  if (compiles(text) && !awaits)
    return { source: `async (element) => eval(${JSON.stringify(text)})`, losesValue: false };
  const source = compiles(withBody(text)) ? returningLast(text) : undefined;
  return { source: source ?? withBody(text), losesValue: awaits && source === undefined };
}
