// The one place where a call's arguments become a tool's input. Nothing after it sees an alias, so what the person is
// shown and what runs are made from the same values.
import type * as z from "zod";
import { PaddockError } from "../base/errors.ts";
import { ADVICE, ALIASES, TOOL_ADVICE } from "./arguments/aliases.ts";
import { coerceObject, isBlank } from "./arguments/coerce.ts";
import { nearName } from "./arguments/near-name.ts";
import { ArgumentProblem, type Arguments, rename } from "./arguments/rename.ts";
import { RESHAPINGS, type Tell } from "./arguments/reshape.ts";
import { type FlatSchema, schemaOf } from "./tool-schema.ts";
import { type ToolInput, type ToolName, TOOLS } from "./tools.ts";

const MAX_PROBLEMS = 5;

/** Such as `{path, edits: [{old_text, new_text, replace_all?}]}`. */
function shapeOf({ properties = {}, required = [] }: FlatSchema): string {
  const fields = Object.entries(properties).map(([key, { items }]) => {
    const name = required.includes(key) ? key : `${key}?`;
    if (!items) return name;
    return `${name}: [${items.properties ? shapeOf(items) : items.type}]`;
  });
  return `{${fields.join(", ")}}`;
}

function namesAt(schema: FlatSchema | undefined, [step, ...rest]: PropertyKey[]): string[] {
  if (step === undefined) return Object.keys(schema?.properties ?? {});
  return namesAt(typeof step === "string" ? schema?.properties?.[step] : schema?.items, rest);
}

function describeIssue(issue: z.core.$ZodIssue, schema: FlatSchema): string {
  const where = issue.path.join(".");
  if (issue.code === "unrecognized_keys") {
    return issue.keys
      .slice(0, MAX_PROBLEMS)
      .map((key) => {
        const guess = nearName(key, namesAt(schema, issue.path));
        return `${where && `${where}.`}${key}: no such argument${guess ? ` (the nearest is ${guess})` : ""}`;
      })
      .join("; ");
  }
  return `${where}: ${issue.message.replace(/^Invalid input: /, "").replace(/, received undefined$/, ", but it is missing")}`;
}

function refusal(name: ToolName, problem: string, advice?: string): PaddockError {
  const shape = shapeOf(schemaOf(name));
  const takes = `${name} takes ${shape === "{}" ? "no arguments of its own" : shape}.`;
  return new PaddockError("invalid_argument", `${problem}.`, advice ? `${advice} ${takes}` : takes);
}

function translate(name: ToolName, sent: Arguments, tell: Tell): Arguments {
  const { properties, required = [] } = schemaOf(name);
  const reshaping = RESHAPINGS[name];
  const accepted: FlatSchema = {
    type: "object",
    properties: { ...properties, ...reshaping?.takes.properties },
    required: [...required, ...(reshaping?.takes.required ?? [])],
  };
  try {
    const renamed = rename(sent, accepted, ALIASES[name] ?? {});
    return reshaping ? reshaping.reshape(renamed, tell) : renamed;
  } catch (error) {
    throw error instanceof ArgumentProblem ? refusal(name, error.message, error.advice) : error;
  }
}

/** An empty optional argument counts as absent, but a prompt's answer and an option's value can be empty. */
function meantEmpty(name: ToolName, { action, text }: Arguments): Arguments {
  return name === "browser_act" && text === "" && (action === "dialog" || action === "select") ? { text } : {};
}

export function parseArguments<Name extends ToolName>(
  name: Name,
  sent: Arguments,
  tell: Tell = () => {},
): ToolInput<Name> {
  const schema = schemaOf(name);
  const input = { ...coerceObject(translate(name, sent, tell), schema), ...meantEmpty(name, sent) };
  const result = TOOLS[name].input.safeParse(input);
  // The checker cannot tie the schema that `name` picks to its output type.
  if (result.success) return result.data as ToolInput<Name>;
  const problems = result.error.issues.slice(0, MAX_PROBLEMS).map((issue) => describeIssue(issue, schema));
  const advice = Object.entries({ ...ADVICE, ...TOOL_ADVICE[name] }).find(([key]) => !isBlank(sent[key]))?.[1];
  throw refusal(name, problems.join("; "), advice);
}
