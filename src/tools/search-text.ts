import { textResult } from "../protocol/results.ts";
import { clip } from "../base/text.ts";
import type { Handler } from "./handler.ts";

export const searchText: Handler<"search_text"> = async (
  session,
  { pattern, path: name = ".", glob, context = 0, ignore_case = false },
) => {
  const { cwd, home, settings } = session;
  const scope = { path: session.anchor(name), cwd, home, glob, budget: settings.maxResultBytes };
  const { path, text, count } = await session.files.run("search", {
    ...scope,
    pattern,
    context,
    ignoreCase: ignore_case,
  });
  session.timeline.emit({ type: "searched", path, pattern: clip(pattern, 400), glob, count });
  return textResult(text);
};
