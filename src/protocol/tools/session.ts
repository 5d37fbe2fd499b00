import * as z from "zod";
import { CHANGES, path, READS, seconds, type ToolDefinition } from "./definition.ts";

export const SESSION_TOOLS = {
  session_info: {
    description:
      "The session's folder, writable directories, permission mode, sandbox backend, grants, credentials, withheld variables and jobs.",
    annotations: READS,
    input: z.strictObject({}),
  },
  request_access: {
    description:
      "Asks the person to widen the sandbox for this session; the sandbox stays on. A command result's denied[].request holds the arguments. A path reaches running jobs only on bubblewrap.",
    annotations: { ...CHANGES, destructiveHint: false, idempotentHint: true },
    input: z.strictObject({
      reason: z.string().min(1).describe("Shown to the person"),
      write: z.array(path).optional().describe(".git allows commits"),
      read: z.array(path).optional(),
      hosts: z.array(z.string()).optional().describe("example.com, or *.example.com"),
      ports: z.array(z.int()).optional().describe("Ports of the sandbox to publish on the host's loopback"),
      host_ports: z.array(z.int()).optional().describe("Loopback ports of the host to reach"),
      sockets: z.array(path).optional(),
      devices: z.array(path).optional(),
      env: z.array(z.string()).optional().describe("Withheld variables, by name"),
      credentials: z.array(z.string()).optional().describe("Tokens to use unseen; session_info names them"),
      create: z.enum(["folder", "file"]).optional().describe("What an absent write path is made as. Default folder"),
      wait_seconds: seconds.optional(),
    }),
  },
  environment_info: {
    description: "The system, the shell, and the toolchains found with their versions.",
    annotations: READS,
    input: z.strictObject({}),
  },
  create_download: {
    description: "An expiring link to a copy of one file, for the person to download.",
    annotations: { ...CHANGES, destructiveHint: false, openWorldHint: true },
    needs: "downloads",
    input: z.strictObject({
      path,
      expires_seconds: z.number().positive().optional().describe("Default 3600, at most a week"),
    }),
  },
} satisfies Record<string, ToolDefinition>;
