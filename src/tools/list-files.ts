import { textResult } from "../protocol/results.ts";
import { searchGlob } from "./search-glob.ts";
import type { Handler } from "./handler.ts";

export const listFiles: Handler<"list_files"> = async (
  context,
  { path: name = ".", glob, include_ignored = false },
) => {
  const { cwd, home, maxResultBytes } = context;
  const folder = context.anchor(name);
  const { path, text, count } = await context.files.run("files", {
    path: folder,
    cwd,
    home,
    glob: glob && searchGlob(glob, { folder, cwd, home }),
    includeIgnored: include_ignored,
    budget: maxResultBytes,
  });
  context.report({ type: "searched", path, glob, count });
  return textResult(text);
};
