import { type Alias, type Document, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from "yaml";
import type * as z from "zod";
import { messageOf, PaddockError } from "../../../base/errors.ts";
import { nearest } from "../../../base/nearest.ts";
import { type Config, configSchema, knownKeys } from "./schema.ts";

const HINT = "docs/configuration.md describes every key.";

// YAML's own message for these names only their effect.
const PASTE_MARKS: [RegExp, string][] = [
  [/^```/m, "a Markdown fence"],
  [/\u00a0/, "a no-break space"],
  [/[“”‘’]/, "typographic quotes"],
];

interface Problem {
  path: PropertyKey[];
  text: string;
}

function problemOf(issue: z.core.$ZodIssue, base: PropertyKey[] = []): Problem {
  const path = [...base, ...issue.path];
  if (issue.code === "invalid_union") {
    // The branch that got furthest is the one that was meant.
    const inner = issue.errors.flat().find((error) => error.path.length > 0 || error.code === "unrecognized_keys");
    if (inner) return problemOf(inner, path);
    if (path.at(-1) === "network")
      return { path, text: "sandbox.network must be restricted, enabled, or a map with proxy" };
  }
  if (issue.code === "invalid_key" && path[0] === "credentials")
    return { path, text: `credentials: ${issue.issues[0]?.message}` };
  if (issue.code === "unrecognized_keys") {
    const [key = ""] = issue.keys;
    const named = (name: string | undefined): string => [...path, name].join(".");
    return {
      path: [...path, key],
      text: `unknown key ${named(key)}; the nearest is ${named(nearest(key, knownKeys(path)))}`,
    };
  }
  const received = issue.code === "invalid_value" ? `, not ${JSON.stringify(issue.input)}` : "";
  const name = path.filter((key) => typeof key === "string").join(".") || "the top level";
  return { path, text: `${name}: ${issue.message.replace(/^Invalid (input|option): /, "")}${received}` };
}

function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const pair = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))
    : undefined;
  const node = pair ? pair.key : document.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}

/** An alias of no anchor, which is what YAML makes of an unquoted `*.pem`. */
function strayAlias(document: Document): Alias | undefined {
  const anchors = new Set<string | undefined>();
  const strays: Alias[] = [];
  visit(document, {
    Value: (_, node) => void anchors.add(node.anchor),
    Alias(_, alias) {
      if (!anchors.has(alias.source)) strays.push(alias);
    },
  });
  return strays[0];
}

/** Parses YAML that `source` names. With `keys`, the text is the value of that key. */
export function parseConfig(text: string, source: string, keys: readonly string[] = []): Config {
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replace(/\r\n?/g, "\n"), {
    lineCounter,
    prettyErrors: false,
    merge: true,
    logLevel: "error",
  });
  const fail = (offset: number | undefined, cause: string, hint: string = HINT): never => {
    const line = offset === undefined || keys.length > 0 ? "" : `:${lineCounter.linePos(offset).line}`;
    throw new PaddockError("invalid_argument", `${source}${line}: ${cause}`, hint);
  };
  const [broken] = [...document.errors, ...document.warnings];
  const pasted = broken && PASTE_MARKS.find(([mark]) => mark.test(text));
  if (pasted) fail(undefined, `broken YAML: it holds ${pasted[1]}`, "That often comes with text pasted from a page.");
  const alias = strayAlias(document);
  if (alias) {
    const word = `*${alias.source}`;
    // In an entry such as *.{pem,key}, the alias ends at the brace.
    const hint = broken ? "Put it in quotes." : `Put it in quotes: "${word}".`;
    fail(alias.range?.[0], `YAML reads an entry that starts with ${word} as an alias`, hint);
  }
  if (broken?.code === "TAG_RESOLVE_FAILED")
    fail(broken.pos[0], `broken YAML: ${broken.message}`, "YAML reads a leading ! as a tag. No rule can be negated.");
  if (broken) fail(broken.pos[0], `broken YAML: ${broken.message}`);
  visit(document, {
    Scalar(key, node) {
      // In a list, `~` is the home folder; and `1.10` or `007` is text wherever text is wanted.
      const inList = typeof key === "number" && node.source === "~";
      if (inList || (typeof node.value === "number" && String(node.value) !== node.source)) node.value = node.source;
    },
  });

  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: 100 });
  } catch (error) {
    fail(undefined, `broken YAML: ${messageOf(error)}`);
  }
  const whole = keys.reduceRight<unknown>((inner, key) => ({ [key]: inner }), value) ?? {};
  const result = configSchema.safeParse(whole, { reportInput: true });
  if (result.success) return result.data;
  const [problem = { path: [], text: "invalid" }] = result.error.issues.map((issue) => problemOf(issue));
  return fail(offsetOf(document, problem.path), problem.text);
}

/** The argument of `-c`: KEY=VALUE, with a dotted key and a YAML value. */
export function parseOverride(assignment: string): Config {
  const [, key, value] = /^\s*([^=\s]+)\s*=(.*)$/s.exec(assignment) ?? [];
  if (key !== undefined && value !== undefined) return parseConfig(value, `-c ${assignment}`, key.split("."));
  throw new PaddockError(
    "invalid_argument",
    `-c ${assignment}: expected KEY=VALUE`,
    "For example: -c sandbox.profile=workspace.",
  );
}
