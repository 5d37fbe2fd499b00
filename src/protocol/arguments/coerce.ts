// Clients mangle values. This mends them, guided by each tool's schema.
import { parseJson } from "../../base/json.ts";
import type { FlatSchema } from "../tool-schema.ts";

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isBlank(value: unknown): boolean {
  return value === null || value === undefined || value === "" || (Array.isArray(value) && value.length === 0);
}

export function coerceObject(value: Record<string, unknown>, schema: FlatSchema): Record<string, unknown> {
  const entries = Object.entries(value).flatMap(([key, sent]): [string, unknown][] => {
    const declared = schema.properties && Object.hasOwn(schema.properties, key) ? schema.properties[key] : undefined;
    const fieldSchema = declared ?? schema.additionalProperties;
    const field = fieldSchema ? coerce(sent, fieldSchema) : sent;
    const optional = schema.properties !== undefined && !schema.required?.includes(key);
    return optional && isBlank(field) ? [] : [[key, field]];
  });
  return Object.fromEntries(entries);
}

export function coerce(sent: unknown, schema: FlatSchema): unknown {
  if (schema.type === "string") return typeof sent === "number" || typeof sent === "boolean" ? String(sent) : sent;
  const parsed = typeof sent === "string" ? parseJson(sent) : undefined;
  // `command: "true"` is a program, not a boolean.
  const fits = schema.type === "array" ? Array.isArray(parsed) : parsed !== undefined;
  const value = fits || parsed === null ? parsed : sent;
  const { items } = schema;
  if (items && Array.isArray(value)) return value.map((item) => coerce(item, items));
  return schema.type === "object" && isRecord(value) ? coerceObject(value, schema) : value;
}
