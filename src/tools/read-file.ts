import { textResult, withNote } from "../protocol/results.ts";
import type { Handler } from "./handler.ts";

export const readFile: Handler<"read_file"> = async (context, input, { client }) => {
  const { offset = 1, limit, line_numbers = false, encoding } = input;
  const { path, text, lines, complete, digest, note } = await context.files.run("read", {
    path: context.anchor(input.path),
    offset,
    limit,
    lineNumbers: line_numbers,
    encoding,
    budget: context.maxResultBytes,
  });
  context.seenFiles.saw(client, path, digest);
  context.report({ type: "file_read", path, first_line: offset, lines, complete });
  return note === undefined ? textResult(text) : withNote(textResult(text), note);
};
