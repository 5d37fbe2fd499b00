// The file worker. It runs inside the sandbox, so the kernel holds file tools to the same policy as commands.
// Changes are made synchronously: two edits to one file can never interleave.
import type { FileInputs, FileOperation, FileOutput, FileRequest } from "../../protocol/file-operations.ts";
import { serveRequests } from "../serve.ts";
import { editFile } from "./edit.ts";
import { fileError } from "./errors.ts";
import { Guard, type GuardPolicy } from "./guard.ts";
import { listFolder } from "./list.ts";
import { applyPatch } from "./patch/index.ts";
import { readChunk, readText } from "./read.ts";
import { writeFile } from "./write.ts";

type Operations = {
  [Operation in FileOperation]: (
    guard: Guard,
    input: FileInputs[Operation],
  ) => FileOutput<Operation> | Promise<FileOutput<Operation>>;
};

const OPERATIONS: Operations = {
  read: readText,
  chunk: readChunk,
  list: listFolder,
  write: writeFile,
  edit: editFile,
  patch: applyPatch,
  image: async (guard, input) => (await import("./image.ts")).readImage(guard, input),
  files: async (guard, input) => (await import("./search.ts")).listFiles(guard, input),
  search: async (guard, input) => (await import("./search.ts")).searchText(guard, input),
};

let guard = new Guard({ rules: [], home: "/", profile: "read_only", denyGlobs: [], masks: [] });

async function answer<Operation extends FileOperation>({
  operation,
  input,
}: FileRequest<Operation>): Promise<FileOutput<Operation>> {
  try {
    return await OPERATIONS[operation](guard, input);
  } catch (error) {
    throw fileError(error, input.path);
  }
}

serveRequests<FileRequest | GuardPolicy>((message) =>
  "rules" in message ? (guard = new Guard(message)) : answer(message),
);
