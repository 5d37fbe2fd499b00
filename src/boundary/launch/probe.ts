import { text } from "node:stream/consumers";
import type { Policy } from "../policy/resolve.ts";
import { settles } from "../../base/async.ts";
import { closeChildEnds, readEnd } from "../../os/pipes.ts";
import { type Backend, type Command, LAUNCH_TIMEOUT_MS } from "./backend.ts";

/** Runs one of Paddock's own short programs under a policy. Throws when it does not start. */
export async function runProbe(
  backend: Backend,
  policy: Policy,
  command: Omit<Command, "stdio" | "file">,
): Promise<{ code: number; output: string }> {
  const end = readEnd();
  const output = text(end.stream);
  const tree = await backend
    .launch(policy, {
      ...command,
      file: command.argv[0] ?? "",
      stdio: ["ignore", end.childFd, end.childFd],
      resident: true,
    })
    .finally(() => closeChildEnds([end]));
  if (!(await settles(LAUNCH_TIMEOUT_MS, tree.gone))) await tree.stop();
  const exit = await tree.exited;
  if (!exit.started) throw exit.explain(await output);
  return { code: exit.code, output: await output };
}
