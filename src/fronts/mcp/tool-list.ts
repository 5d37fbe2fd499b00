import { type FlatSchema, schemaOf } from "../../protocol/tool-schema.ts";
import { offeredTools, TOOLS } from "../../protocol/tools.ts";
import type { Feature, ToolAnnotations } from "../../protocol/tools/definition.ts";

export interface ListedTool {
  name: string;
  description: string;
  inputSchema: { type: "object"; properties: Record<string, FlatSchema>; required: string[] };
  annotations: ToolAnnotations;
}

const NEEDED_ID: Record<string, FlatSchema> = {
  session_id: { type: "string" },
  session: { type: "string", description: "Same as session_id" },
};
const OPTIONAL_ID: Record<string, FlatSchema> = { session_id: { type: "string", description: "Optional here" } };

export function listTools(needsSessionId: boolean, features: readonly Feature[]): ListedTool[] {
  return offeredTools(features).map((name) => {
    const { properties, required = [] } = schemaOf(name);
    const { description, annotations } = TOOLS[name];
    const isNeeded = name === "end_session" || (needsSessionId && name !== "create_session");
    const sessionFields = name === "create_session" ? {} : isNeeded ? NEEDED_ID : OPTIONAL_ID;
    return {
      name,
      description,
      inputSchema: {
        type: "object",
        properties: { ...sessionFields, ...properties },
        required: isNeeded ? ["session_id", ...required] : required,
      },
      annotations,
    };
  });
}

export function instructions(needsSessionId: boolean, makesSessions: boolean): string {
  return [
    "Paddock works on the person's machine, inside a sandbox. The person sees every call on a screen of their own.",
    needsSessionId
      ? "Each call takes the session_id that the person gives you; `paddock` prints it."
      : "No session_id is needed.",
    ...(makesSessions
      ? [
          "create_session gives the session_id of a new session in a pod. Call end_session when its files are no longer needed.",
        ]
      : []),
    "Relative paths start at the session's folder. It is writable, as are a private /tmp and caches; .git, secrets and the network are closed.",
    "Builds, tests and local servers need no approval. A long command goes on as a job: see poll_job and stop_job.",
    "When the sandbox blocks something, the result's `denied` holds the request_access arguments for it. Keep without_sandbox for what no grant can solve.",
  ].join("\n");
}

export const INSIDE_INSTRUCTIONS = [
  "You run inside Paddock, a sandbox on the person's machine. The project is writable, as are a private /tmp and caches.",
  'Other paths give "Read-only file system", .git too; secrets are hidden; and a host that is not allowed gives a 403 from the proxy.',
  "When the sandbox blocks something, call request_access for that path, host, port or credential, and then try again. Your own tools for asking cannot widen it.",
  "The person answers on another screen; if the result says that none is attached, pass its hint on to them. Keep without_sandbox for what no grant can solve.",
].join("\n");
