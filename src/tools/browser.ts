import { boundedLines } from "../base/bounded-lines.ts";
import { PaddockError } from "../base/errors.ts";
import { clip, visible } from "../base/text.ts";
import { type BrowserReply, dialogAnswerOf } from "../protocol/browser.ts";
import { jsonResult, textResult, type ToolResult } from "../protocol/results.ts";
import type { ToolInput } from "../protocol/tools.ts";
import type { ToolContext } from "../session/tool-context.ts";
import type { Handler } from "./handler.ts";

const MAX_URL_LENGTH = 500;
const MAX_TITLE_LENGTH = 200;
const MAX_LINE_LENGTH = 2000;
const HOST_WITHOUT_SCHEME = /^([\w.-]+|\[[\da-f:]+\])(:\d+)?([/?#]|$)/i;
/** A server prints the address that it listens on. These two mean every address, and the loopback is one of them. */
const LOOPBACK_FOR = new Map([
  ["0.0.0.0", "127.0.0.1"],
  ["[::]", "localhost"],
]);

/** A page's text stays on its line, so that it cannot pass for a line of Paddock's. */
const pageText = (text: string, length: number): string => clip(visible(clip(text, length)), length);

/** The events get a part of the result only, so that a noisy page leaves room for its snapshot. */
function eventLines({ events }: BrowserReply, maxResultBytes: number): string[] {
  if (events.length === 0) return [];
  const lines = events.map((event) => pageText(event, MAX_LINE_LENGTH));
  return boundedLines(lines, maxResultBytes / 3, (shown) => `[Cut: ${lines.length - shown} more events]`).split("\n");
}

function pageResult(context: ToolContext, tool: string, reply: BrowserReply): ToolResult {
  const { maxResultBytes } = context;
  const { url, title, content, result, failure, denied = [] } = reply;
  const events = eventLines(reply, maxResultBytes);
  if (failure) {
    context.report({ type: "call_failed", tool, error: failure });
    const details = { ...(denied.length > 0 && { denied }), ...(events.length > 0 && { events }) };
    return { ...jsonResult({ error: failure, ...details }), isError: true };
  }
  const lines = [
    `url: ${pageText(url, MAX_URL_LENGTH)}`,
    ...(title === undefined ? [] : [`title: ${pageText(title, MAX_TITLE_LENGTH)}`]),
    ...(denied.length === 0 ? [] : [`denied: ${JSON.stringify(denied)}`]),
    // A character takes up to three bytes.
    ...(result === undefined ? [] : [`result: ${pageText(result, Math.floor(maxResultBytes / 4))}`]),
    ...events,
    ...content.split("\n").map((line) => clip(line, MAX_LINE_LENGTH)),
  ];
  const cutNote = (shown: number): string =>
    `[Cut: ${lines.length - shown} more lines of the page. The snapshot action gives the part under a ref, or the lines that hold a text.]`;
  return textResult(boundedLines(lines, maxResultBytes, cutNote));
}

function reportUse(context: ToolContext, action: string, detail: string): void {
  const more = detail.length > MAX_LINE_LENGTH ? ` (${detail.length} characters in all)` : "";
  context.report({ type: "browser_used", action, detail: clip(detail, MAX_LINE_LENGTH) + more });
}

function argumentOf(input: ToolInput<"browser_act">): string | undefined {
  const { action, text } = input;
  if (action === "evaluate" || action === "resize") return text;
  if (action !== "dialog") return text && JSON.stringify(text);
  const answer = dialogAnswerOf(input);
  if (!answer.accept) return "dismiss";
  return answer.text === undefined ? "accept" : `accept ${JSON.stringify(answer.text)}`;
}

/** The person sees an element's role and name, since its ref means nothing to them. */
async function reportAct(context: ToolContext, input: ToolInput<"browser_act">): Promise<void> {
  const { action, ref } = input;
  const element = ref && (await context.browser.request({ operation: "describe", ref })).content;
  reportUse(context, action, [element, argumentOf(input)].filter(Boolean).join(" "));
}

function pageUrl(given: string): string {
  const url = HOST_WITHOUT_SCHEME.test(given) ? `http://${given}` : given;
  if (!/^(https?|file):/i.test(url) || !URL.canParse(url)) {
    const hint = "It begins with http://, https:// or file://.";
    throw new PaddockError("invalid_argument", `${given} is not a page's URL.`, hint);
  }
  const parsed = new URL(url);
  const loopback = LOOPBACK_FOR.get(parsed.hostname);
  if (loopback === undefined) return url;
  parsed.hostname = loopback;
  return parsed.href;
}

export const browserOpen: Handler<"browser_open"> = async (context, input) => {
  const url = pageUrl(input.url);
  reportUse(context, "open", url);
  return pageResult(context, "browser_open", await context.browser.request({ operation: "open", url }));
};

export const browserAct: Handler<"browser_act"> = async (context, input) => {
  if (input.action === "close") {
    reportUse(context, "close", "");
    await context.browser.close();
    return textResult("The browser is closed.");
  }
  // Both requests go at once, so that calls which a client makes in parallel stay in their order.
  const [, reply] = await Promise.all([
    reportAct(context, input),
    context.browser.request({ operation: "act", ...input }),
  ]);
  return pageResult(context, "browser_act", reply);
};

export const browserScreenshot: Handler<"browser_screenshot"> = async (context, { full_page = false }) => {
  const reply = await context.browser.request({ operation: "screenshot", fullPage: full_page });
  if (reply.failure) return pageResult(context, "browser_screenshot", reply);
  reportUse(context, "screenshot", reply.url);
  return { content: [{ type: "image", data: reply.content, mimeType: "image/png" }] };
};
