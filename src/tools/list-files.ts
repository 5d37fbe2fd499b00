import { textResult } from "../protocol/results.ts";
import type { Handler } from "./handler.ts";

export const listFiles: Handler<"list_files"> = async (
  context,
  { path: name = ".", glob, include_ignored = false },
) => {
  const { cwd, home, maxResultBytes } = context;
  const { path, text, count } = await context.files.run("files", {
    path: context.anchor(name),
    cwd,
    home,
    glob,
    includeIgnored: include_ignored,
    budget: maxResultBytes,
  });
  context.report({ type: "searched", path, glob, count });
  return textResult(text);
};
