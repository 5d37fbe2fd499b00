// `paddock join --pod`, which the pods of `paddock serve --kubernetes` run. Its secret lasts, and its end is not the
// session's: the next process goes on under the same id, with what the volume holds.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { failureOf, PaddockError } from "../../base/errors.ts";
import type { ConfigFlags } from "../../boundary/authority/load-config.ts";
import { PROJECT_FILE } from "../../boundary/authority/project-folders.ts";
import { clone } from "../remote/kubernetes/pod/clone.ts";
import { sendReport } from "../remote/kubernetes/pod/report.ts";
import { withIdleTime, withRestartNote } from "../remote/kubernetes/pod/tools.ts";
import { Volume } from "../remote/kubernetes/pod/volume.ts";
import {
  NO_REDIRECTS_VARIABLE,
  REPLACEMENT_VARIABLE,
  type Report,
  SECRET_VARIABLES,
} from "../remote/kubernetes/wire.ts";
import { Worker } from "../remote/workers/worker.ts";
import { printNote } from "./exit.ts";
import { warningOf } from "./headless.ts";
import { openSession, type OpenSession } from "./open-session.ts";
import { sessionOptions } from "./session-options.ts";
import { terminated } from "./terminated.ts";

/** Removes it too, so that no command inherits it. */
function takeVariable(name: string): string | undefined {
  const value = process.env[name];
  delete process.env[name];
  return value || undefined;
}

async function openOn(volume: Volume, id: string, flags: ConfigFlags): Promise<OpenSession> {
  process.env.PADDOCK_HOME = volume.home;
  process.chdir(volume.project);
  // The agent chose the repository, and nobody is here to trust its file or to mend a broken one.
  const options = await sessionOptions(id, { json: true, flags: { ...flags, noConfig: true } });
  const opened = await openSession({ ...options, whereToAnswer: "in this server's console." });
  const { timeline } = opened.session;
  if (existsSync(PROJECT_FILE))
    timeline.warn(`${join(volume.project, PROJECT_FILE)} is not read: the pod's template configures this session.`);
  // Commands and their output stay out of the cluster's logs.
  timeline.follow((event) => {
    const warning = warningOf(event);
    if (warning !== undefined) printNote(warning);
  });
  return opened;
}

export async function joinAsPod(url: string, hubMayDecide: boolean, flags: ConfigFlags): Promise<number> {
  const token = takeVariable(SECRET_VARIABLES.token) ?? "";
  const repository = takeVariable(SECRET_VARIABLES.repository);
  const ref = takeVariable(SECRET_VARIABLES.ref);
  const isReplacement = takeVariable(REPLACEMENT_VARIABLE) !== undefined;
  const followsRedirects = takeVariable(NO_REDIRECTS_VARIABLE) === undefined;
  const id = /^(\w+):/.exec(token)?.[1];
  if (id === undefined || !URL.canParse(url))
    throw new PaddockError(
      "invalid_argument",
      `--pod needs the hub's URL, and its token in ${SECRET_VARIABLES.token}.`,
      "`paddock serve --kubernetes` gives both to the pods that it starts.",
    );
  const hub = new URL(url);
  const report = (state: Report): Promise<void> => sendReport(hub, token, state, printNote);
  const volume = new Volume(process.cwd());
  const stopping = new AbortController();
  let opened: OpenSession | undefined;

  async function start(sessionId: string): Promise<Worker> {
    async function fill(source: string, folder: string): Promise<void> {
      await report({ state: "cloning" });
      await clone({ repository: source, ref, followsRedirects }, folder, stopping.signal);
    }
    const past = await volume.prepare(
      isReplacement,
      repository === undefined ? undefined : (folder) => fill(repository, folder),
    );
    opened = await openOn(volume, sessionId, flags);
    const { session, callTool } = opened;
    const failure = await session.sandboxFailure();
    if (failure) throw PaddockError.from(failure);
    await report({ state: "ready", cwd: session.cwd, browser: session.settings.browser.enabled });
    const tools = withRestartNote(callTool, session, past, () => volume.markLossTold());
    return new Worker(session, withIdleTime(tools, session), hubMayDecide, true);
  }

  async function run(sessionId: string): Promise<void> {
    const worker = await start(sessionId).catch(async (error: unknown) => {
      if (!stopping.signal.aborted) await report({ state: "failed", error: failureOf(error) });
      throw error;
    });
    await worker.stayConnected(hub, token);
  }

  try {
    await Promise.race([terminated(), run(id)]);
  } finally {
    stopping.abort();
    await opened?.session.close();
  }
  return 0;
}
