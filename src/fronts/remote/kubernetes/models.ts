// Strict schemas of Kubernetes' types, made from the official client's own descriptions of them. The client drops a
// field that it does not know, so a misspelt one must be caught here: the API server would never see it.
import * as client from "@kubernetes/client-node";
import * as z from "zod";
import { nearest } from "../../../base/nearest.ts";

interface Field {
  name: string;
  type: string;
}

const QUANTITY_FIELDS = ["limits", "requests", "overhead", "sizeLimit", "divisor"];
const textOrNumber = z.union([z.string(), z.number()], "expected a string or a number");
// The API server's own complaint about a quantity does not name the field.
const quantity = textOrNumber
  .transform(String)
  .refine(
    (text) => /^[+-]?[\d.]+([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/.test(text),
    "expected a quantity, such as 500m or 2Gi",
  );
const SCALARS: Record<string, z.ZodType> = {
  string: z.string(),
  number: z.int(),
  boolean: z.boolean(),
  IntOrString: textOrNumber,
};

function fieldsOf(type: string): Field[] | undefined {
  const models = client as unknown as Record<string, { attributeTypeMap?: Field[] } | undefined>;
  return models[type]?.attributeTypeMap;
}

/** kubectl prints an absent field as null, and YAML reads an empty one so. */
function withoutNulls(value: object): object {
  return Object.fromEntries(Object.entries(value).filter(([, inner]) => inner !== null));
}

function schemaOf({ name, type }: Field): z.ZodType {
  const item = /^Array<(.*)>$/.exec(type)?.[1];
  if (item) return z.array(schemaOf({ name, type: item }));
  if (type.startsWith("{")) return z.record(z.string(), schemaOf({ name, type: "string" }));
  if (type === "string" && QUANTITY_FIELDS.includes(name)) return quantity;
  const fields = fieldsOf(type);
  if (!fields) return SCALARS[type] ?? z.unknown();

  const shape = Object.fromEntries(fields.map((field) => [field.name, z.lazy(() => schemaOf(field)).nullish()]));
  const describe = (key: string): string => `unknown field; the nearest is ${nearest(key, Object.keys(shape))}`;
  return z
    .strictObject(shape, {
      error: (issue) => (issue.code === "unrecognized_keys" ? describe(issue.keys[0] ?? "") : undefined),
    })
    .transform(withoutNulls);
}

/** Checks names and types. It does not know which fields are required. */
export const podSchema = schemaOf({ name: "", type: "V1Pod" }) as z.ZodType<client.V1Pod>;
export const podTemplateSchema = schemaOf({ name: "", type: "V1PodTemplate" }) as z.ZodType<client.V1PodTemplate>;
