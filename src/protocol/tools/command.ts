import * as z from "zod";
import { CHANGES, path, READS, seconds, word, type ToolDefinition } from "./definition.ts";

const byteOffset = z.int().min(0);
const job_id = z.string().min(1);
const until = z.string().max(4096).optional();
const max_output_bytes = z.int().min(1).optional();
const raw = z.boolean().optional();

const commandFields = {
  command: z.array(word).optional().describe("Program and arguments, run with no shell"),
  shell: word.optional().describe("A bash script, in place of command"),
  cwd: path.optional(),
  env: z
    .record(z.string(), word)
    .refine((env) => Object.keys(env).every((name) => /^[^=\0]+$/.test(name)), 'names must not be empty or hold "="')
    .optional()
    .describe("Extra environment variables"),
  stdin: z.string().optional(),
  timeout_seconds: z.number().positive().optional().describe("Stops the command after this long"),
  wait_seconds: seconds.optional().describe("Time to wait before it becomes a job: default 30, at most 50"),
};

export const COMMAND_TOOLS = {
  execute: {
    description:
      "Runs a command in the sandbox, with no approval. A non-zero exit is an ordinary result. A command that outlasts wait_seconds, or leaves background processes, goes on as a job.",
    annotations: CHANGES,
    input: z.strictObject({
      ...commandFields,
      until: until.describe("Returns once this text appears"),
      max_output_bytes: max_output_bytes.describe("Of both streams; keeps head and tail"),
      raw: raw.describe("Keeps colour codes"),
    }),
  },
  start_command: {
    description: "Starts a command in the sandbox as a job and returns at once. Later commands can reach its servers.",
    annotations: CHANGES,
    input: z.strictObject({
      ...commandFields,
      wait_seconds: seconds.optional().describe("Has no effect"),
      tty: z.boolean().optional().describe("Gives it a terminal: for REPLs, debuggers and prompts"),
    }),
  },
  poll_job: {
    description: "A job's status, and its output since the last poll or from the given offsets.",
    annotations: { ...READS, idempotentHint: false },
    input: z.strictObject({
      job_id,
      wait_seconds: seconds.optional().describe("Time to wait for the job's end: default 0, or 30 with until"),
      until: until.describe("Ends the wait when this text appears in the output"),
      stdout_offset: byteOffset.optional().describe("In bytes"),
      stderr_offset: byteOffset.optional(),
      max_output_bytes,
      raw,
    }),
  },
  stop_job: {
    description: "Stops a job's whole process tree, or withdraws its pending request.",
    annotations: { ...CHANGES, idempotentHint: true },
    input: z.strictObject({
      job_id,
      signal: z.string().optional().describe("Only sends this, such as INT or HUP; the job may live on"),
    }),
  },
  without_sandbox: {
    description: "Runs one command outside the sandbox, with the person's full rights, once they approve it.",
    annotations: { ...CHANGES, openWorldHint: true },
    input: z.strictObject({
      ...commandFields,
      reason: z.string().optional().describe("Shown to the person"),
      max_output_bytes,
    }),
  },
  send_input: {
    description:
      "Types into a job that start_command began, and returns as poll_job does. A newline is Enter; \\u0003 is Ctrl-C.",
    annotations: CHANGES,
    input: z.strictObject({
      job_id,
      text: z.string(),
      close: z.boolean().optional().describe("Ends its input afterwards"),
      wait_seconds: seconds.optional(),
      until,
      max_output_bytes,
    }),
  },
} satisfies Record<string, ToolDefinition>;
