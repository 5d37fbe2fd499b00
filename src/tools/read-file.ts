import { textResult } from "../protocol/results.ts";
import type { Handler } from "./handler.ts";

export const readFile: Handler<"read_file"> = async (context, { path: name, offset = 1, limit }) => {
  const budget = context.maxResultBytes;
  const { path, text, lines, complete } = await context.files.run("read", {
    path: context.anchor(name),
    offset,
    limit,
    budget,
  });
  context.report({ type: "file_read", path, first_line: offset, lines, complete });
  return textResult(text);
};
