// The terminal emulator of one job. It parses whatever the job prints, so it runs confined, where a sequence that costs
// time or memory holds up nothing else. Its arguments are the rows and the columns.
import { clip } from "../../base/text.ts";
import {
  MAX_TERMINAL_REPORTS_LENGTH,
  MAX_TERMINAL_TEXT_LENGTH,
  type TerminalReply,
  type TerminalRequest,
} from "../../protocol/terminal.ts";
import { serveRequests } from "../serve.ts";
import { TerminalText } from "./terminal-text.ts";

const size = { rows: Number(process.argv[2]), columns: Number(process.argv[3]) };
let reports = "";
const screen = new TerminalText(size, (report) => {
  if (reports.length + report.length <= MAX_TERMINAL_REPORTS_LENGTH) reports += report;
});

serveRequests(async ({ bytes, flushed }: TerminalRequest): Promise<TerminalReply> => {
  if (flushed) screen.markPendingShown();
  reports = "";
  const text = await screen.write(Buffer.from(bytes, "base64"));
  return { text: clip(text, MAX_TERMINAL_TEXT_LENGTH), pending: screen.pending(), reports };
});
