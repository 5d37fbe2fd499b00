import { textResult } from "../protocol/results.ts";
import { clip } from "../base/text.ts";
import type { Handler } from "./handler.ts";

export const searchText: Handler<"search_text"> = async (
  context,
  { pattern, path: name = ".", glob, context: contextLines = 0, ignore_case = false },
) => {
  const { cwd, home, maxResultBytes } = context;
  const scope = { path: context.anchor(name), cwd, home, glob, budget: maxResultBytes };
  const { path, text, count } = await context.files.run("search", {
    ...scope,
    pattern,
    context: contextLines,
    ignoreCase: ignore_case,
  });
  context.report({ type: "searched", path, pattern: clip(pattern, 400), glob, count });
  return textResult(text);
};
