import { boundedLines } from "../base/bounded-lines.ts";
import type { BrowserReply } from "../protocol/browser.ts";
import { PaddockError } from "../base/errors.ts";
import { textResult, type ToolResult } from "../protocol/results.ts";
import { clip } from "../base/text.ts";
import type { ToolContext } from "../session/tool-context.ts";
import type { Handler } from "./handler.ts";

function pageResult({ maxResultBytes }: ToolContext, { url, title, content, errors }: BrowserReply): ToolResult {
  const lines = [
    `url: ${clip(url, 500)}`,
    `title: ${clip(title, 200)}`,
    ...errors.map((error) => `console error: ${error}`),
    ...content.split("\n").map((line) => clip(line, 2000)),
  ];
  return textResult(
    boundedLines(lines, maxResultBytes, (shown) => `[Cut: ${lines.length - shown} more lines of the page]`),
  );
}

export const browserOpen: Handler<"browser_open"> = async (context, { url: typed }) => {
  const url = /^[\w.-]+(:\d+)?(\/|$)/.test(typed) ? `http://${typed}` : typed;
  if (!/^(https?|file):/i.test(url) || !URL.canParse(url))
    throw new PaddockError(
      "invalid_argument",
      `${typed} is not a page's URL.`,
      "It begins with http://, https:// or file://.",
    );
  context.report({ type: "browser_used", action: "open", detail: clip(url, 2000) });
  return pageResult(context, await context.browser.request({ operation: "open", url }));
};

export const browserAct: Handler<"browser_act"> = async (context, input) => {
  const { action, ref, text } = input;
  context.report({
    type: "browser_used",
    action,
    detail: clip([ref, text && JSON.stringify(text)].filter(Boolean).join(" "), 2000),
  });
  if (action === "close") return context.browser.close().then(() => textResult("The browser is closed."));
  return pageResult(context, await context.browser.request({ operation: "act", ...input }));
};

export const browserScreenshot: Handler<"browser_screenshot"> = async (context, { full_page = false }) => {
  const { url, content } = await context.browser.request({ operation: "screenshot", fullPage: full_page });
  context.report({ type: "browser_used", action: "screenshot", detail: clip(url, 2000) });
  return { content: [{ type: "image", data: content, mimeType: "image/png" }] };
};
