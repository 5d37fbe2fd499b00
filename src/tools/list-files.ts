import { textResult } from "../protocol/results.ts";
import type { Handler } from "./handler.ts";

export const listFiles: Handler<"list_files"> = async (context, { path: name = ".", glob }) => {
  const { cwd, home, maxResultBytes } = context;
  const { path, text, count } = await context.files.run("files", {
    path: context.anchor(name),
    cwd,
    home,
    glob,
    budget: maxResultBytes,
  });
  context.report({ type: "searched", path, glob, count });
  return textResult(text);
};
