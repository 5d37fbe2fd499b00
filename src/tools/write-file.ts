import { changeFile } from "./file-change.ts";
import type { Handler } from "./handler.ts";

export const writeFile: Handler<"write_file"> = (context, { path, content }) =>
  changeFile(context, "write_file", () => context.files.run("write", { path: context.anchor(path), content }));
