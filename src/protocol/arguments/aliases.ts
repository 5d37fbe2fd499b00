// The arguments of other agents' tools, which models send from habit: those of Claude Code, Codex, Gemini CLI, Cursor,
// opencode and server-filesystem. A name has a meaning here only when all who use it mean the same by it.
import type { ToolName } from "../tools.ts";

export type Alias =
  /** Another name for this argument. */
  | string
  /** This argument in seconds, given in milliseconds. */
  | { secondsOf: string }
  /** The arguments that each value stands for. Any other value is refused, with the advice. */
  | { values: Record<string, Record<string, unknown>>; advice: string }
  /** The same, but any other value goes to the argument `otherwise`. */
  | { values: Record<string, Record<string, unknown>>; otherwise: string };

export type Aliases = Record<string, Alias>;

/** The model's words about its call. Where the tool shows a `reason` and has none, the first of these is it. */
export const REMARKS = ["reason", "justification", "explanation", "description", "instruction", "instructions"];

/** These are for the client itself. Gemini CLI adds the first to every tool, and Codex keeps approvals by the second. */
export const FOR_THE_CLIENT = ["wait_for_previous", "prefix_rule"];

/** One value asks for what the tool does anyway. */
const only = (value: string | number | boolean, advice: string): Alias => ({ values: { [String(value)]: {} }, advice });
const oppositeOf = (name: string): Alias => ({
  values: { true: { [name]: false }, false: { [name]: true } },
  advice: "It is true or false.",
});

const FILE: Aliases = { file_path: "path", filePath: "path", absolute_path: "path", target_file: "path" };
const FOLDER: Aliases = {
  dir_path: "path",
  directory: "path",
  target_directory: "path",
  relative_workspace_path: "path",
};
const IGNORED_FILES: Aliases = { no_ignore: "include_ignored", respect_git_ignore: oppositeOf("include_ignored") };
const NO_PREVIEW = only(false, "There is no preview: a call changes the file, and the person can undo it.");
const DRY_RUN: Aliases = { dryRun: NO_PREVIEW, dry_run: NO_PREVIEW };
const EVERY_LINE = 2 ** 31;

/** For one edit, at the top of a call or within `edits`. */
export const EDIT_ALIASES: Aliases = {
  old_string: "old_text",
  oldString: "old_text",
  oldText: "old_text",
  old_str: "old_text",
  new_string: "new_text",
  newString: "new_text",
  newText: "new_text",
  new_str: "new_text",
  replaceAll: "replace_all",
  allow_multiple: "replace_all",
  expected_replacements: {
    values: { 1: { replace_all: false } },
    advice: "Matches are not counted. replace_all changes every one.",
  },
};

const OUTPUT: Aliases = {
  yield_time_ms: { secondsOf: "wait_seconds" },
  block_until_ms: { secondsOf: "wait_seconds" },
};

const ASK_FIRST = "request_access asks the person for more access, and without_sandbox to run one command outside.";
const COMMAND: Aliases = {
  ...OUTPUT,
  cmd: "command",
  workdir: "cwd",
  working_directory: "cwd",
  dir_path: "cwd",
  directory: "cwd",
  timeout_ms: { secondsOf: "timeout_seconds" },
  login: only(false, 'For a login shell, give command as ["bash", "-lc", SCRIPT].'),
};
const SANDBOXED: Aliases = {
  sandbox_permissions: only("use_default", ASK_FIRST),
  with_escalated_permissions: only(false, ASK_FIRST),
  dangerouslyDisableSandbox: only(false, ASK_FIRST),
};
const RUNS_OUTSIDE = "execute runs a command in the sandbox.";
const UNSANDBOXED: Aliases = {
  sandbox_permissions: only("require_escalated", RUNS_OUTSIDE),
  with_escalated_permissions: only(true, RUNS_OUTSIDE),
  dangerouslyDisableSandbox: only(true, RUNS_OUTSIDE),
};
const MAY_NOT_WAIT: Alias = { values: { true: { wait_seconds: 0 }, false: {} }, advice: "It is true or false." };
const WAITING: Aliases = {
  run_in_background: MAY_NOT_WAIT,
  is_background: MAY_NOT_WAIT,
  tty: only(false, "start_command can give a command a terminal."),
};
const NEVER_WAITS = only(true, "execute waits for a command.");
const JOB: Aliases = { bash_id: "job_id", shell_id: "job_id", task_id: "job_id" };

/** Names that are refused whatever their value, and what to do instead. */
export const ADVICE: Record<string, string> = {
  timeout: "Some clients mean seconds by timeout, and some milliseconds, so it is not guessed.",
  max_output_tokens: "Output is limited in bytes, not in tokens.",
  required_permissions: ASK_FIRST,
  additional_permissions: ASK_FIRST,
  tail: "execute can run tail.",
};

const COMMAND_ADVICE = { args: 'command holds the program and its arguments, as in ["ls", "-l"].' };
const SEARCH_ADVICE = {
  type: "glob picks a kind of file, as in *.py.",
  exclude: "A glob that starts with ! leaves files out.",
};

/** The same, for names that mean something to one tool only. */
export const TOOL_ADVICE: Partial<Record<ToolName, Record<string, string>>> = {
  read_file: { view_range: "offset is the first line, and limit the number of lines." },
  list_files: SEARCH_ADVICE,
  search_text: SEARCH_ADVICE,
  execute: COMMAND_ADVICE,
  start_command: COMMAND_ADVICE,
  without_sandbox: COMMAND_ADVICE,
};

export const ALIASES: Partial<Record<ToolName, Aliases>> = {
  read_file: {
    ...FILE,
    start_line: "offset",
    start_line_one_indexed: "offset",
    end_line_one_indexed_inclusive: "end_line",
    head: "limit",
    should_read_entire_file: {
      values: { true: { offset: 1, limit: EVERY_LINE }, false: {} },
      advice: "It is true or false.",
    },
  },
  get_image: FILE,
  create_download: FILE,
  write_file: { ...FILE, ...DRY_RUN, contents: "content", file_text: "content" },
  edit_file: { ...FILE, ...DRY_RUN, ...EDIT_ALIASES },
  apply_patch: { ...DRY_RUN, input: "patch", patchText: "patch" },
  list_directory: { ...FOLDER, recursive: only(false, "list_files lists all that is below a folder.") },
  list_files: {
    ...FOLDER,
    ...IGNORED_FILES,
    pattern: "glob",
    glob_pattern: "glob",
    recursive: only(true, "list_directory lists one folder."),
  },
  search_text: {
    ...FOLDER,
    ...IGNORED_FILES,
    query: "pattern",
    include: "glob",
    include_pattern: "glob",
    fixed_strings: only(false, "pattern is a regular expression, so escape its special characters."),
    "-i": "ignore_case",
    case_insensitive: "ignore_case",
    case_sensitive: oppositeOf("ignore_case"),
    "-C": "context",
    "-A": "after",
    "-B": "before",
    "-n": only(true, "Each line has its number."),
    names_only: "files_only",
    output_mode: {
      values: { content: { files_only: false }, files_with_matches: { files_only: true } },
      advice: "It is content or files_with_matches. For counts, execute can run grep -c.",
    },
    head_limit: { values: { 0: {} }, otherwise: "limit" },
    total_max_matches: "limit",
    offset: only(0, "Results have no pages. Narrow the search with path or glob, or raise limit."),
  },
  execute: { ...COMMAND, ...SANDBOXED, ...WAITING },
  start_command: { ...COMMAND, ...SANDBOXED, run_in_background: NEVER_WAITS, is_background: NEVER_WAITS },
  without_sandbox: { ...COMMAND, ...UNSANDBOXED, ...WAITING },
  poll_job: {
    ...JOB,
    ...OUTPUT,
    timeout_ms: { secondsOf: "wait_seconds" },
    block: only(false, "wait_seconds says how long to wait."),
  },
  send_input: { ...JOB, ...OUTPUT, chars: "text" },
  stop_job: JOB,
};

/** The values that a call gives for an argument, under its own name and any other. */
export function valuesOf(tool: ToolName, sent: Record<string, unknown>, name: string): unknown[] {
  const names = Object.keys(sent).filter((key) => key === name || ALIASES[tool]?.[key] === name);
  return names.map((key) => sent[key]);
}
