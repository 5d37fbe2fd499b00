import { textResult } from "../protocol/results.ts";
import { clip } from "../base/text.ts";
import { searchGlob } from "./search-glob.ts";
import type { Handler } from "./handler.ts";

export const searchText: Handler<"search_text"> = async (context, input) => {
  const { cwd, home, maxResultBytes } = context;
  const { pattern, glob, limit } = input;
  const folder = context.anchor(input.path ?? ".");
  const { path, text, count } = await context.files.run("search", {
    path: folder,
    cwd,
    home,
    glob: glob && searchGlob(glob, { folder, cwd, home }),
    includeIgnored: input.include_ignored ?? false,
    budget: maxResultBytes,
    pattern,
    context: input.context ?? 0,
    ignoreCase: input.ignore_case ?? false,
    multiline: input.multiline ?? false,
    filesOnly: input.files_only ?? false,
    limit,
  });
  context.report({ type: "searched", path, pattern: clip(pattern, 400), glob, count });
  return textResult(text);
};
