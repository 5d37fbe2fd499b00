import { boundedLines } from "../base/bounded-lines.ts";
import { PaddockError } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import type { BrowserReply } from "../protocol/browser.ts";
import { textResult, type ToolResult } from "../protocol/results.ts";
import type { ToolContext } from "../session/tool-context.ts";
import type { Handler } from "./handler.ts";

const MAX_URL_LENGTH = 500;
const MAX_TITLE_LENGTH = 200;
const MAX_LINE_LENGTH = 2000;
const HOST_WITHOUT_SCHEME = /^[\w.-]+(:\d+)?(\/|$)/;

function pageResult({ maxResultBytes }: ToolContext, { url, title, content, errors }: BrowserReply): ToolResult {
  const lines = [
    `url: ${clip(url, MAX_URL_LENGTH)}`,
    `title: ${clip(title, MAX_TITLE_LENGTH)}`,
    ...errors.map((error) => `console error: ${error}`),
    ...content.split("\n").map((line) => clip(line, MAX_LINE_LENGTH)),
  ];
  const cutNote = (shown: number): string => `[Cut: ${lines.length - shown} more lines of the page]`;
  return textResult(boundedLines(lines, maxResultBytes, cutNote));
}

function reportUse(context: ToolContext, action: string, detail: string): void {
  context.report({ type: "browser_used", action, detail: clip(detail, MAX_LINE_LENGTH) });
}

export const browserOpen: Handler<"browser_open"> = async (context, input) => {
  const url = HOST_WITHOUT_SCHEME.test(input.url) ? `http://${input.url}` : input.url;
  if (!/^(https?|file):/i.test(url) || !URL.canParse(url)) {
    const hint = "It begins with http://, https:// or file://.";
    throw new PaddockError("invalid_argument", `${input.url} is not a page's URL.`, hint);
  }
  reportUse(context, "open", url);
  return pageResult(context, await context.browser.request({ operation: "open", url }));
};

export const browserAct: Handler<"browser_act"> = async (context, input) => {
  const { action, ref, text } = input;
  const quotedText = text && JSON.stringify(text);
  reportUse(context, action, [ref, quotedText].filter(Boolean).join(" "));
  if (action === "close") {
    await context.browser.close();
    return textResult("The browser is closed.");
  }
  return pageResult(context, await context.browser.request({ operation: "act", ...input }));
};

export const browserScreenshot: Handler<"browser_screenshot"> = async (context, { full_page = false }) => {
  const { url, content } = await context.browser.request({ operation: "screenshot", fullPage: full_page });
  reportUse(context, "screenshot", url);
  return { content: [{ type: "image", data: content, mimeType: "image/png" }] };
};
