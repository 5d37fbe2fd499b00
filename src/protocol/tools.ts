// Every tool's arguments, description and annotations. Validation, `tools/list` and docs/tools.md derive from here.
import * as z from "zod";

const word = z.string().refine((text) => !text.includes("\0"), "must not hold a NUL character");
const path = word.min(1).max(4096);
const seconds = z.number().min(0);
const byteOffset = z.int().min(0);
const job_id = z.string().min(1);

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

export interface ToolAnnotations {
  readOnlyHint: boolean;
  destructiveHint: boolean;
  idempotentHint: boolean;
  openWorldHint: boolean;
}

const READS = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false };
const CHANGES = { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: false };

export type Feature = "browser" | "downloads";

export interface ToolDefinition {
  description: string;
  annotations: ToolAnnotations;
  input: z.ZodObject;
  /** It is offered only where this is on. */
  needs?: Feature;
}

export const TOOLS = {
  session_info: {
    description: "The session's folder, writable directories, permission mode, sandbox backend, grants and jobs.",
    annotations: READS,
    input: z.strictObject({}),
  },
  read_file: {
    description: "A UTF-8 text file, as it is. When the text is cut, a last line says how to go on.",
    annotations: READS,
    input: z.strictObject({
      path,
      offset: z.int().min(1).optional().describe("First line, from 1"),
      limit: z.int().min(1).optional().describe("Number of lines"),
    }),
  },
  get_image: {
    description: "A PNG, JPEG, GIF, WebP, BMP, TIFF or AVIF image, converted and scaled to fit model limits.",
    annotations: READS,
    input: z.strictObject({ path, original: z.boolean().optional().describe("The file's own bytes, unconverted") }),
  },
  list_directory: {
    description: "The sorted names in a folder, one a line. Folders end in /.",
    annotations: READS,
    input: z.strictObject({ path }),
  },
  write_file: {
    description: "Creates or replaces a file atomically. Parent folders are made; the mode and symlinks are kept.",
    annotations: { ...CHANGES, idempotentHint: true },
    input: z.strictObject({ path, content: z.string() }),
  },
  execute: {
    description:
      "Runs a command in the sandbox, with no approval. A non-zero exit is an ordinary result. A command that outlasts wait_seconds, or leaves background processes, goes on as a job.",
    annotations: CHANGES,
    input: z.strictObject(commandFields),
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
      until: z.string().max(4096).optional().describe("Ends the wait when this text appears in the output"),
      stdout_offset: byteOffset.optional().describe("In bytes"),
      stderr_offset: byteOffset.optional(),
    }),
  },
  stop_job: {
    description: "Stops a job's whole process tree, or withdraws its pending request.",
    annotations: { ...CHANGES, idempotentHint: true },
    input: z.strictObject({ job_id }),
  },
  without_sandbox: {
    description: "Runs one command outside the sandbox, with the person's full rights, once they approve it.",
    annotations: { ...CHANGES, openWorldHint: true },
    input: z.strictObject({ ...commandFields, reason: z.string().optional().describe("Shown to the person") }),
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
      wait_seconds: seconds.optional(),
    }),
  },
  edit_file: {
    description:
      "Replaces exact text in a file: all edits, in order, or none. Line endings and every other byte are kept.",
    annotations: CHANGES,
    input: z.strictObject({
      path,
      edits: z
        .array(
          z.strictObject({ old_text: z.string().min(1), new_text: z.string(), replace_all: z.boolean().optional() }),
        )
        .min(1),
    }),
  },
  apply_patch: {
    description: "Adds, updates, deletes and renames files: all of them, or none.",
    annotations: CHANGES,
    input: z.strictObject({ patch: z.string().min(1).describe("A unified diff, or the *** Begin Patch form") }),
  },
  list_files: {
    description: "The files below a folder, recursively, honouring .gitignore.",
    annotations: READS,
    input: z.strictObject({ path: path.optional(), glob: path.optional().describe("Such as *.ts or src/**") }),
  },
  search_text: {
    description: "Searches files with ripgrep, honouring .gitignore. Gives path:line:text lines.",
    annotations: READS,
    input: z.strictObject({
      pattern: word.min(1).max(16_384).describe("A regular expression"),
      path: path.optional(),
      glob: path.optional(),
      context: z.int().min(0).max(100).optional().describe("Lines around each match"),
      ignore_case: z.boolean().optional(),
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
      until: z.string().max(4096).optional(),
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
  browser_open: {
    description:
      "Opens a page in the sandbox's browser. Gives an accessibility snapshot with element refs, and console errors.",
    annotations: { ...CHANGES, destructiveHint: false },
    needs: "browser",
    input: z.strictObject({ url: word.min(1).max(8192) }),
  },
  browser_act: {
    description: "Acts on the open page, and gives its snapshot again.",
    annotations: CHANGES,
    needs: "browser",
    input: z.strictObject({
      action: z.enum(["click", "type", "press", "select", "wait", "close"]),
      ref: z.string().max(40).optional().describe("From the snapshot, such as e5"),
      text: z.string().optional().describe("To type, the key to press, the option to select, or to wait for"),
    }),
  },
  browser_screenshot: {
    description: "An image of the open page.",
    annotations: READS,
    needs: "browser",
    input: z.strictObject({ full_page: z.boolean().optional() }),
  },
} satisfies Record<string, ToolDefinition>;

export type ToolName = keyof typeof TOOLS;
export type ToolInput<Name extends ToolName> = z.output<(typeof TOOLS)[Name]["input"]>;
export type CommandInput = ToolInput<"execute">;

export function isToolName(name: string): name is ToolName {
  return Object.hasOwn(TOOLS, name);
}

export const TOOL_NAMES: ToolName[] = Object.keys(TOOLS).filter(isToolName);

export function offeredTools(features: readonly Feature[]): ToolName[] {
  return TOOL_NAMES.filter((name) => {
    const { needs }: ToolDefinition = TOOLS[name];
    return needs === undefined || features.includes(needs);
  });
}
