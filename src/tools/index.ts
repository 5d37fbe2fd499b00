import { setMaxListeners } from "node:events";
import { deferred } from "../base/async.ts";
import { failureOf, PaddockError, sessionClosed, type Failure } from "../base/errors.ts";
import { namesEnvFile } from "../explain/env-files.ts";
import { parseArguments } from "../protocol/arguments.ts";
import { valuesOf } from "../protocol/arguments/aliases.ts";
import { DISMISS_CLIENT, READ_FOR_DOWNLOAD, type CallContext, type CallTool } from "../protocol/messages.ts";
import { errorResult, jsonResult, withNote, type ToolResult } from "../protocol/results.ts";
import { isToolName, TOOL_NAMES, type ToolName } from "../protocol/tools.ts";
import type { Report } from "../session/activity.ts";
import type { ToolContext } from "../session/tool-context.ts";
import { applyPatch } from "./apply-patch.ts";
import { browserAct, browserOpen, browserScreenshot } from "./browser.ts";
import { createDownload, readForDownload } from "./create-download.ts";
import { editFile } from "./edit-file.ts";
import { environmentInfo } from "./environment-info.ts";
import { execute } from "./execute.ts";
import { getImage } from "./get-image.ts";
import type { Handler } from "./handler.ts";
import { listDirectory } from "./list-directory.ts";
import { listFiles } from "./list-files.ts";
import { createSession, endSession } from "./pod-sessions.ts";
import { pollJob } from "./poll-job.ts";
import { readFile } from "./read-file.ts";
import { requestAccess } from "./request-access.ts";
import { searchText } from "./search-text.ts";
import { sendInput } from "./send-input.ts";
import { sessionInfo } from "./session-info.ts";
import { startCommand } from "./start-command.ts";
import { stopJob } from "./stop-job.ts";
import { withoutSandbox } from "./without-sandbox.ts";
import { writeFile } from "./write-file.ts";

const HANDLERS: { [Name in ToolName]: Handler<Name> } = {
  session_info: sessionInfo,
  read_file: readFile,
  get_image: getImage,
  list_directory: listDirectory,
  write_file: writeFile,
  execute,
  start_command: startCommand,
  poll_job: pollJob,
  stop_job: stopJob,
  without_sandbox: withoutSandbox,
  request_access: requestAccess,
  edit_file: editFile,
  apply_patch: applyPatch,
  list_files: listFiles,
  search_text: searchText,
  send_input: sendInput,
  environment_info: environmentInfo,
  create_download: createDownload,
  browser_open: browserOpen,
  browser_act: browserAct,
  browser_screenshot: browserScreenshot,
  create_session: createSession,
  end_session: endSession,
};

async function dispatch<Name extends ToolName>(
  context: ToolContext,
  name: Name,
  input: Record<string, unknown>,
  call: CallContext,
): Promise<ToolResult> {
  const notes: string[] = [];
  const parsed = parseArguments(name, input, (note) => notes.push(note));
  const report: Report = (activity) => context.report(activity, call.client);
  const result = await HANDLERS[name]({ ...context, report }, parsed, call);
  return notes.length > 0 ? withNote(result, notes.join(" ")) : result;
}

function isAboutEnvFile(tool: string, input: Record<string, unknown>): boolean {
  if (!isToolName(tool)) return false;
  const byPath = valuesOf(tool, input, "path").some((path) => namesEnvFile({ path }));
  return byPath || valuesOf(tool, input, "patch").some((patch) => namesEnvFile({ patch }));
}

/** An edit that does not match quotes the file, and its own text. */
function forTimeline(failure: Failure, tool: string, input: Record<string, unknown>): Failure {
  const { code } = failure;
  const mayQuote = ["no_match", "ambiguous_match", "invalid_argument"].includes(code);
  if (!mayQuote || !isAboutEnvFile(tool, input)) return failure;
  return {
    code,
    message: "The change to a .env file failed.",
    hint: "The details may hold its values, and are left out.",
  };
}

/** A session's tools, as one function that never rejects. */
export function toolsOf(context: ToolContext): CallTool {
  // Each open call listens for the end of the session.
  setMaxListeners(0, context.closing);
  const callTool: CallTool = async (tool, input, call) => {
    if (context.closing.aborted) return errorResult(sessionClosed());
    const interrupted = deferred<ToolResult>();
    const interrupt = (): void => interrupted.resolve(errorResult(sessionClosed()));
    context.closing.addEventListener("abort", interrupt);
    try {
      if (tool === READ_FOR_DOWNLOAD) return await readForDownload(context, input);
      if (tool === DISMISS_CLIENT) return jsonResult({ stopped: await context.stopJobsOf(call.client) });
      if (!isToolName(tool)) {
        const hint = `The tools are ${TOOL_NAMES.join(", ")}.`;
        throw new PaddockError("invalid_argument", `There is no tool ${tool}.`, hint);
      }
      return await Promise.race([interrupted.promise, dispatch(context, tool, input, call)]);
    } catch (error) {
      context.report({ type: "call_failed", tool, error: forTimeline(failureOf(error), tool, input) }, call.client);
      return errorResult(error);
    } finally {
      context.closing.removeEventListener("abort", interrupt);
    }
  };
  return async (tool, input, call) => {
    const result = await callTool(tool, input, call);
    // A result that nobody will read must not use up the news.
    const isRead = isToolName(tool) && !call.signal.aborted && !context.closing.aborted;
    const news = isRead ? context.newsFor(call.client) : undefined;
    return news === undefined ? result : withNote(result, news);
  };
}
