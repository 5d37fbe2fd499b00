import { textResult } from "../protocol/results.ts";
import type { Handler } from "./handler.ts";

export const listDirectory: Handler<"list_directory"> = async (context, { path = "." }) => {
  const { text, ...listing } = await context.files.run("list", {
    path: context.anchor(path),
    budget: context.maxResultBytes,
  });
  context.report({ type: "directory_listed", ...listing });
  return textResult(text);
};
