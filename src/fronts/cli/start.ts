import { visible, visibleJson } from "../../base/text.ts";
import { openScreen } from "../screen/open.ts";
import { startDetached } from "./detached.ts";
import { printNote } from "./exit.ts";
import { openSession, type OpenSession } from "./open-session.ts";
import { sessionOptions, type StartOptions } from "./session-options.ts";
import { terminated } from "./terminated.ts";

/** `paddock start --detach`. It returns once the session's sandbox runs. */
export async function startInBackground(wantedId: string | undefined, startOptions: StartOptions): Promise<number> {
  const options = await sessionOptions(wantedId, startOptions);
  const { id, cwd } = options;
  const { pid, warnings, release } = await startDetached(options, "detached");
  await release();
  for (const warning of warnings) printNote(warning);
  const attach = `paddock attach ${id.startsWith("-") ? "-- " : ""}${id}`;
  const text = `paddock session ${id} in ${visible(cwd)}\n\`${attach}\` shows it, and /end there ends it.`;
  console.log(startOptions.json ? visibleJson({ id, cwd, pid, attach }) : text);
  return 0;
}

/** Runs a session in this folder under its screen. `alongside` starts what lives as long; its end ends the session. */
export async function start(
  id: string | undefined,
  startOptions: StartOptions,
  alongside?: (opened: OpenSession) => Promise<void>,
): Promise<number> {
  const options = await sessionOptions(id, startOptions);
  const ending = terminated();
  const opened = await openSession(options);
  const screen = openScreen(opened.session.operator("screen"), options.locations.home, startOptions.json ?? false);
  try {
    await Promise.race([screen.done, ending, ...(alongside ? [alongside(opened)] : [])]);
  } finally {
    await opened.session.close();
    screen.close();
  }
  return 0;
}
