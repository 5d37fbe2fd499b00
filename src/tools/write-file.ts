import { changeFile } from "./file-change.ts";
import type { Handler } from "./handler.ts";

export const writeFile: Handler<"write_file"> = (context, { path, content, encoding }, call) =>
  changeFile(context, "write_file", path, call, () =>
    context.files.run("write", { path: context.anchor(path), content, encoding }),
  );
