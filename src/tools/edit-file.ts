import { changeFile } from "./file-change.ts";
import type { Handler } from "./handler.ts";

export const editFile: Handler<"edit_file"> = (context, { path, edits, encoding }, call) =>
  changeFile(context, "edit_file", path, call, () =>
    context.files.run("edit", { path: context.anchor(path), edits, encoding }),
  );
