// The configuration file, as one schema. Validation, the nearest-key hint and the editors' JSON Schema derive from it.
import * as z from "zod";
import { messageOf, PaddockError } from "../../../base/errors.ts";
import { KIB, MIB } from "../../../base/limits.ts";
import { GRANT_KINDS } from "../../../protocol/grants.ts";
import { SESSION_TOOLS } from "../../../protocol/tools/session.ts";
import { faultOfRule } from "../credentials/allow.ts";
import { GAP_NAMES } from "../gaps.ts";
import { normalizePattern } from "../hosts.ts";
import { MIN_MEMORY, parseSize } from "../limits.ts";
import { PROFILE_NAMES } from "../profiles.ts";
import { holdsSecret } from "../secret-patterns.ts";
import { BACKEND_NAMES } from "../settings.ts";

type Optional<Shape extends z.ZodRawShape> = { [Key in keyof Shape]: z.ZodOptional<z.ZodNullable<Shape[Key]>> };

/** Every key may be left out, or be null, which resets it. */
function section<Shape extends Record<string, z.ZodType>>(shape: Shape): z.ZodObject<Optional<Shape>, z.core.$strict> {
  const optional = Object.entries(shape).map(([key, value]) => [key, value.nullish()]);
  return z.strictObject(Object.fromEntries(optional) as Optional<Shape>);
}

const text = z.string().regex(/^[^\0]*$/, "must not hold a NUL character");
// YAML reads `2024` and `true` as a number and a boolean.
const scalar = z.union([text, z.number(), z.boolean()], "expected text");
const paths = z.array(scalar.refine((path) => path !== "", "must not be empty"));
const names = z.array(text.regex(/^[^=]+$/, 'must not be empty or hold "="'));
const hosts = z.array(
  z.string().superRefine((pattern, context) => {
    try {
      normalizePattern(pattern);
    } catch (error) {
      const hint = error instanceof PaddockError ? ` ${error.hint}` : "";
      context.addIssue({ code: "custom", message: messageOf(error) + hint });
    }
  }),
);
const NOT_A_PORT = "a port is a number from 1 to 65535";
const ports = z.array(z.int(NOT_A_PORT).min(1, NOT_A_PORT).max(65_535, NOT_A_PORT));
const variables = z.array(text.regex(/^[^=*$\s]+$/, "takes exact names, with no $, value or wildcard"));
/** `session.grants` has the arguments of `request_access` that name grants. Each is called after its kind. */
export const ACCESS_FIELDS = Object.entries(SESSION_TOOLS.request_access.input.shape).flatMap(([field, schema]) => {
  const kind = GRANT_KINDS.find((name) => field === name || field === `${name}s`);
  return kind === undefined ? [] : [{ field, kind, schema }];
});

const access = Object.fromEntries(ACCESS_FIELDS.map(({ field, schema }) => [field, schema]));
const webUrl = text.refine(
  (url) => /^https?:\/\/[^\s/]\S*$/i.test(url) && URL.canParse(url),
  "expected an http:// or https:// URL",
);
const NOT_A_SIZE = "takes a size of at least 16M, as in 512M or 4G, or null for no limit";
const NOT_A_COUNT = "takes a whole number from 1 to 4000000";
const NOT_CPUS = "takes a number from 0.01 to 10000, as in 2 or 0.5";
const limits = section({
  memory: z
    .union([z.string(), z.number()], NOT_A_SIZE)
    .refine((size) => (parseSize(size) ?? 0) >= MIN_MEMORY, NOT_A_SIZE),
  processes: z.int(NOT_A_COUNT).min(1, NOT_A_COUNT).max(4_000_000, NOT_A_COUNT),
  // `2.0` and `0.50` reach here as text.
  cpus: z
    .union([z.number(), z.string()], NOT_CPUS)
    .refine((cpus) => Number(cpus) >= 0.01 && Number(cpus) <= 10_000, NOT_CPUS),
});
const profile = z.enum(PROFILE_NAMES);

// What is written here by mistake may be the token itself, so no message repeats it.
const variable = z
  .string()
  .refine(
    (name) => /^[A-Za-z_]\w*$/.test(name) && !holdsSecret(name),
    "takes the name of a variable, with no $. A token is never written here",
  );
const rule = z.string().superRefine((entry, context) => {
  const fault = faultOfRule(entry);
  if (fault !== undefined) context.addIssue({ code: "custom", message: fault });
});
const tokenSource = section({
  env: variable,
  command: z.array(scalar, "takes a list, as in [pass, show, acme]").min(1, "must name a program"),
  file: text.min(1),
}).refine((from) => Object.values(from).filter(Boolean).length === 1, "takes one of env, command and file");
const credential = section({
  env: variable.describe("The variable that holds the stand-in inside"),
  from: tokenSource.describe("Where the token is. Default: the variable of `env`"),
  hosts: hosts
    .min(1, "must name a host")
    .refine((list) => !list.some((host) => /^\s*\*[^.]*(\.[^.]*\.?)?$/.test(host)), "covers hosts that anybody can own")
    .describe("The only hosts that get the token"),
  allow: z
    .array(rule)
    .min(1, "must name a request; without this key, all are allowed")
    .describe('The requests that may carry it, as "GET /v1/**". Default: every request'),
  headers: z.array(z.string().regex(/^[\w-]+$/, "takes names of headers")).describe("Other headers that may carry it"),
});

export const configSchema = section({
  version: z.literal(1).describe("The version of this format"),
  session: section({
    profile: profile.describe("The profile of sessions. Default: agent"),
    max_result_bytes: z
      .int()
      .min(2 * KIB)
      .max(16 * MIB)
      .describe("The longest text result of a tool. Default: 49152"),
    checkpoints: z.boolean().describe("Whether changes are recorded for /diff and /undo. Default: true"),
    history_bytes: z
      .int()
      .min(MIB)
      .describe("How much a project's steps may take before the oldest go. Default: 1073741824"),
    notify_url: webUrl.describe("Gets a POST, with no details, when a request waits"),
    // A request's hosts, ports and variables are checked when it is made. Here they are checked with their line.
    grants: section({ ...access, hosts, ports, host_ports: ports, env: variables }).describe(
      "In force from the start of a session",
    ),
  }),
  sandbox: section({
    profile: profile.describe("The profile of `paddock sandbox`. Default: read_only"),
    backend: z.enum(["auto", ...BACKEND_NAMES]).describe("Default: auto"),
    accept_gaps: z.array(z.enum(GAP_NAMES)).describe("What a backend may leave unenforced"),
    filesystem: section({
      read_write: paths.describe("Writable paths, which must exist"),
      read_only: paths.describe("Readable paths that stay unchanged"),
      deny: paths.describe("Paths that are neither read nor written. * and ** are wildcards"),
      mask: paths.describe("Read-only .env files, shown with their secret values replaced. * and ** are wildcards"),
    }),
    environment: section({
      pass: names.describe("Variables that are kept though they look secret. * stands for anything"),
      remove: names.describe("Variables that are removed"),
      set: z.record(names.element, scalar.nullable()).describe("Variables that are set"),
    }),
    limits: limits.describe("For all commands together. Default: none"),
    unix_sockets: z.enum(["own", "none"]).describe("Whether programs may use Unix sockets of their own. Default: own"),
    network: z.union([
      z.enum(["restricted", "enabled"]),
      section({
        proxy: section({
          domains: section({
            allow: hosts.describe("example.com; *.example.com for subdomains; **.example.com for both"),
            deny: hosts.describe("Wins over allow"),
          }),
        }),
      }),
    ]),
  }),
  credentials: z
    .record(z.string().regex(/^[A-Za-z][\w-]*$/, "a name has only letters, digits, - and _"), credential.nullable())
    .describe("Tokens that a session can use and cannot read. Never in a project's file"),
  browser: section({
    enabled: z.boolean().describe("Whether the agent gets the browser tools. Default: false"),
    executable: text.describe("Chromium's path, where it is not on PATH"),
  }),
});

export type Config = z.output<typeof configSchema>;

export const configJsonSchema = (): object => ({ title: "Paddock configuration", ...z.toJSONSchema(configSchema) });

function objectsIn(schema: z.core.$ZodType | undefined): z.ZodObject[] {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable) return objectsIn(schema.unwrap());
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(objectsIn);
  return schema instanceof z.ZodObject ? [schema] : [];
}

/** The keys that may stand under `path`. */
export function knownKeys(path: readonly PropertyKey[]): string[] {
  const isInCredential = path[0] === "credentials" && path.length > 1;
  let [object] = objectsIn(isInCredential ? credential : configSchema);
  for (const key of path.slice(isInCredential ? 2 : 0))
    [object] = objectsIn(object?.shape[String(key)] as z.core.$ZodType | undefined);
  return Object.keys(object?.shape ?? {});
}
