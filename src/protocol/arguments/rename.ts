// Gives arguments their own names, by a table of aliases. No message here quotes a value, which may be a secret.
import { isDeepStrictEqual } from "node:util";
import type { FlatSchema } from "../tool-schema.ts";
import { type Alias, type Aliases, FOR_THE_CLIENT, REMARKS } from "./aliases.ts";
import { coerce, coerceObject, isBlank } from "./coerce.ts";

export type Arguments = Record<string, unknown>;

/** What is wrong with a call's arguments. The parser adds the tool's shape. */
export class ArgumentProblem extends Error {
  readonly advice: string | undefined;

  constructor(message: string, advice?: string) {
    super(message);
    this.advice = advice;
  }
}

export function disagreement(first: string, second: string): ArgumentProblem {
  return new ArgumentProblem(`${first} and ${second} disagree`, "Give one of them.");
}

/** The arguments that one alias stands for. */
function meaningOf(key: string, value: unknown, alias: Alias): Arguments {
  if (typeof alias === "string") return value === null ? {} : { [alias]: value };
  if (isBlank(value)) return {};
  if ("secondsOf" in alias) {
    const milliseconds = coerce(value, { type: "number" });
    if (typeof milliseconds !== "number") throw new ArgumentProblem(`${key}: expected number`);
    return { [alias.secondsOf]: milliseconds / 1000 };
  }
  const text = coerce(value, { type: "string" });
  const meaning = Object.entries(alias.values).find(([known]) => known === text)?.[1];
  if (meaning) return meaning;
  if ("otherwise" in alias) return { [alias.otherwise]: value };
  throw new ArgumentProblem(`${key}: this value is not supported`, alias.advice);
}

/** A name of the schema's own always means what the schema says. An unknown name is left for the parser to refuse. */
export function rename(sent: Arguments, schema: FlatSchema, aliases: Aliases): Arguments {
  const isOwn = (key: string): boolean => Object.hasOwn(schema.properties ?? {}, key);
  function argumentsOf(key: string, value: unknown): Arguments {
    if (isOwn(key)) return value === null ? {} : { [key]: value };
    if (REMARKS.includes(key) || FOR_THE_CLIENT.includes(key)) return {};
    const alias = Object.hasOwn(aliases, key) ? aliases[key] : undefined;
    return alias === undefined ? { [key]: value } : meaningOf(key, value, alias);
  }

  const found = new Map<string, { value: unknown; sentAs: string }>();
  for (const [key, sentValue] of Object.entries(sent)) {
    for (const [name, value] of Object.entries(coerceObject(argumentsOf(key, sentValue), schema))) {
      const earlier = found.get(name);
      if (earlier && !isDeepStrictEqual(earlier.value, value)) throw disagreement(earlier.sentAs, key);
      found.set(name, { value, sentAs: key });
    }
  }
  const renamed = Object.fromEntries([...found].map(([name, { value }]) => [name, value]));
  const remark = REMARKS.map((key) => sent[key]).find((text) => !isBlank(text));
  return isOwn("reason") && isBlank(renamed.reason) && remark !== undefined ? { ...renamed, reason: remark } : renamed;
}
