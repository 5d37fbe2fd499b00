import * as z from "zod";
import { TOOLS, type ToolName } from "./tools.ts";

/** The flat subset of JSON Schema that the tools use. It forbids no name, so that a client passes aliases on. */
export type FlatSchema = {
  type: string;
  description?: string;
  minimum?: number;
  enum?: string[];
  items?: FlatSchema;
  properties?: Record<string, FlatSchema>;
  additionalProperties?: FlatSchema;
  required?: string[];
};

function shapeOf(schema: z.core.$ZodType): FlatSchema {
  if (schema instanceof z.ZodOptional) return flatten(schema.unwrap());
  if (schema instanceof z.ZodString || schema instanceof z.ZodBoolean) return { type: schema.type };
  if (schema instanceof z.ZodEnum) return { type: "string", enum: schema.options.map(String) };
  if (schema instanceof z.ZodArray) return { type: "array", items: flatten(schema.element) };
  if (schema instanceof z.ZodRecord) return { type: "object", additionalProperties: flatten(schema.valueType) };
  if (schema instanceof z.ZodNumber) {
    const minimum = schema.minValue !== null && schema.minValue >= 0 ? { minimum: schema.minValue } : {};
    return { type: schema.format === "safeint" ? "integer" : "number", ...minimum };
  }
  if (!(schema instanceof z.ZodObject)) throw new Error("A tool's schema must be flat.");
  const fields = Object.entries<z.core.$ZodType>(schema.shape);
  return {
    type: "object",
    properties: Object.fromEntries(fields.map(([name, field]) => [name, flatten(field)])),
    required: fields.flatMap(([name, field]) => (field instanceof z.ZodOptional ? [] : [name])),
  };
}

// Not zod's own converter: that takes a tenth of the front's start, and adds keywords that only cost the model tokens.
function flatten(schema: z.core.$ZodType): FlatSchema {
  const description = z.globalRegistry.get(schema)?.description;
  return description === undefined ? shapeOf(schema) : { ...shapeOf(schema), description };
}

const schemas = new Map<ToolName, FlatSchema>();

export function schemaOf(name: ToolName): FlatSchema {
  const schema = schemas.get(name) ?? flatten(TOOLS[name].input);
  schemas.set(name, schema);
  return schema;
}
