// Clients mangle arguments. This is the one place that mends them, guided by each tool's schema.
import type * as z from "zod";
import { PaddockError } from "../base/errors.ts";
import { parseJson } from "../base/json.ts";
import { nearest } from "../base/nearest.ts";
import { type FlatSchema, schemaOf } from "./tool-schema.ts";
import { type ToolInput, type ToolName, TOOLS } from "./tools.ts";

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isBlank(value: unknown): boolean {
  return value === null || value === undefined || value === "" || (Array.isArray(value) && value.length === 0);
}

function coerceObject(value: Record<string, unknown>, schema: FlatSchema): Record<string, unknown> {
  const entries = Object.entries(value).flatMap(([key, sent]): [string, unknown][] => {
    const declared = schema.properties && Object.hasOwn(schema.properties, key) ? schema.properties[key] : undefined;
    const fieldSchema = declared ?? schema.additionalProperties;
    const field = fieldSchema ? coerce(sent, fieldSchema) : sent;
    const optional = schema.properties !== undefined && !schema.required?.includes(key);
    return optional && isBlank(field) ? [] : [[key, field]];
  });
  return Object.fromEntries(entries);
}

function coerce(sent: unknown, schema: FlatSchema): unknown {
  if (schema.type === "string") return typeof sent === "number" || typeof sent === "boolean" ? String(sent) : sent;
  const parsed = typeof sent === "string" ? parseJson(sent) : undefined;
  // `command: "true"` is a program, not a boolean.
  const fits = schema.type === "array" ? Array.isArray(parsed) : parsed !== undefined;
  const value = fits || parsed === null ? parsed : sent;
  const { items } = schema;
  if (items && Array.isArray(value)) return value.map((item) => coerce(item, items));
  return schema.type === "object" && isRecord(value) ? coerceObject(value, schema) : value;
}

function describeIssue(issue: z.core.$ZodIssue, known: string[]): string {
  const where = issue.path.join(".");
  if (issue.code === "unrecognized_keys") {
    return issue.keys
      .map((key) => {
        const guess = where === "" ? nearest(key, known) : undefined;
        return `${where && `${where}.`}${key}: no such argument${guess ? ` (the nearest is ${guess})` : ""}`;
      })
      .join("; ");
  }
  return `${where}: ${issue.message.replace(/^Invalid input: /, "").replace(/, received undefined$/, ", but it is missing")}`;
}

export function parseArguments<Name extends ToolName>(name: Name, sent: Record<string, unknown>): ToolInput<Name> {
  const schema = schemaOf(name);
  const known = Object.keys(schema.properties ?? {});
  const input = coerceObject(sent, schema);
  if (known.includes("shell") && typeof input.command === "string" && input.shell === undefined) {
    input.shell = input.command;
    delete input.command;
  }
  const result = TOOLS[name].input.safeParse(input);
  // The checker cannot tie the schema that `name` picks to its output type.
  if (result.success) return result.data as ToolInput<Name>;
  const problems = result.error.issues.slice(0, 5).map((issue) => describeIssue(issue, known));
  throw new PaddockError(
    "invalid_argument",
    `${problems.join("; ")}.`,
    `${name} takes ${known.length > 0 ? known.join(", ") : "no arguments of its own"}.`,
  );
}
