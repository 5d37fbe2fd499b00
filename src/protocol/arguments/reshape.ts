// The few calls of other agents' tools that differ from Paddock's in shape, and not only in their names.
import type { FlatSchema } from "../tool-schema.ts";
import type { ToolName } from "../tools.ts";
import { EDIT_ALIASES } from "./aliases.ts";
import { isBlank, isRecord } from "./coerce.ts";
import { ArgumentProblem, type Arguments, disagreement, rename } from "./rename.ts";

/** Tells the agent how its call was understood. */
export type Tell = (note: string) => void;

interface Reshaping {
  /** Arguments that `reshape` takes, and that the tool does not advertise. */
  takes: FlatSchema;
  reshape(input: Arguments, tell: Tell): Arguments;
}

const INTEGER: FlatSchema = { type: "integer" };
const NOTHING: FlatSchema = { type: "object" };
const EDIT: FlatSchema = {
  type: "object",
  properties: { old_text: { type: "string" }, new_text: { type: "string" }, replace_all: { type: "boolean" } },
  required: ["old_text", "new_text"],
};

function countOf(name: string, value: unknown): number {
  if (typeof value === "number" && Number.isSafeInteger(value) && value >= 0) return value;
  throw new ArgumentProblem(`${name}: expected a whole number, 0 or more`);
}

/** A `command` that is a string is a script. Beside one, Codex means by `shell` the program that runs it. */
function scriptFromCommand(input: Arguments): Arguments {
  const { command, shell, ...rest } = input;
  if (typeof command !== "string") return input;
  const namesBash = typeof shell === "string" && /^((\/usr)?\/bin\/)?bash$/.test(shell);
  if (shell === undefined || shell === command || namesBash) return { ...rest, shell: command };
  throw new ArgumentProblem("command and shell disagree", "shell is a bash script, in place of command.");
}

function limitFromEndLine({ end_line, ...input }: Arguments): Arguments {
  if (end_line === undefined) return input;
  const limit = countOf("end_line", end_line) - countOf("offset", input.offset ?? 1) + 1;
  if (limit < 1) throw new ArgumentProblem("end_line: it lies before the first line to read");
  if (input.limit !== undefined && input.limit !== limit) throw disagreement("the number of lines", "end_line");
  return { ...input, limit };
}

function contextFromSides({ before, after, ...input }: Arguments, tell: Tell): Arguments {
  if (before === undefined && after === undefined) return input;
  const both = countOf("context", input.context ?? 0);
  const sides = [countOf("before", before ?? both), countOf("after", after ?? both)];
  const context = Math.max(...sides);
  if (sides[0] !== sides[1]) tell(`Context is the same on both sides of a match, so it is ${context} on each.`);
  return { ...input, context };
}

function listOfEdits({ old_text, new_text, replace_all, edits, ...input }: Arguments): Arguments {
  const single = { old_text, new_text, replace_all };
  if (isBlank(edits)) {
    const hasSingle = old_text !== undefined || new_text !== undefined;
    return { ...input, edits: hasSingle ? [single] : edits };
  }
  if (!isBlank(old_text) || !isBlank(new_text) || replace_all === true) {
    throw new ArgumentProblem("edits was given beside the fields of one edit", "Put every edit within edits.");
  }
  // Clients that fill in every field send this one as false.
  if (replace_all !== undefined && replace_all !== false) throw new ArgumentProblem("replace_all: expected boolean");
  const list: unknown = isRecord(edits) ? [edits] : edits;
  if (!Array.isArray(list)) return { ...input, edits };
  const renamed = list.map((edit: unknown) => (isRecord(edit) ? rename(edit, EDIT, EDIT_ALIASES) : edit));
  if (replace_all === false && renamed.some((edit) => isRecord(edit) && edit.replace_all === true)) {
    throw disagreement("replace_all", "that of an edit");
  }
  return { ...input, edits: renamed };
}

const COMMAND: Reshaping = { takes: NOTHING, reshape: scriptFromCommand };

export const RESHAPINGS: Partial<Record<ToolName, Reshaping>> = {
  execute: COMMAND,
  start_command: COMMAND,
  without_sandbox: COMMAND,
  read_file: { takes: { type: "object", properties: { end_line: INTEGER } }, reshape: limitFromEndLine },
  search_text: {
    takes: { type: "object", properties: { before: INTEGER, after: INTEGER } },
    reshape: contextFromSides,
  },
  // The items of `edits` are left as they are, since an empty `new_string` would pass for an absent argument.
  edit_file: { takes: { ...EDIT, properties: { ...EDIT.properties, edits: { type: "array" } } }, reshape: listOfEdits },
};
