// The screen without a terminal: one input per line, and plain lines or JSON out.
import { MIB } from "../../base/limits.ts";
import { splitLines } from "../../base/lines.ts";
import type { ConnectOperator } from "../../protocol/messages.ts";
import { visible, visibleJson } from "../../base/text.ts";
import { Controller, promptFor, type Screen, type View } from "./controller.ts";
import { renderQuestion } from "./render/question.ts";
import { layOut } from "./layout.ts";
import { type Line, paint, type Span } from "./style.ts";
import { Transcript } from "./transcript.ts";

const MAX_INPUT_BYTES = 8192;

const print = (text: string): void => void process.stdout.write(`${text}\n`);

/** On a terminal a request is wrapped here, since rows that the terminal wraps have no gutter and could be forged. */
export function plainText(lines: readonly Line[], colour: boolean): string {
  const { isTTY, columns } = process.stdout;
  const rowsOf = (line: Line): Span[][] =>
    isTTY && line.continuation ? layOut(line, (columns || 80) - 1) : [[...(line.gutter ?? []), ...line.spans]];
  return lines
    .flatMap(rowsOf)
    .map((row) => `${paint(row, colour)}\n`)
    .join("");
}

function plainView(home: string): View {
  const transcript = new Transcript(home, true);
  const show = (lines: Line[]): void => {
    if (lines.length > 0) process.stdout.write(plainText(lines, false));
  };
  return {
    event: (event) => show(transcript.add(event)),
    request(request, open) {
      transcript.changeSubject(request.approval_id);
      show([...renderQuestion(request), ...(open ? [{ spans: [["plain", promptFor(request).trim()] as const] }] : [])]);
    },
    reply(lines) {
      transcript.changeSubject();
      print(lines.map(visible).join("\n"));
    },
  };
}

const jsonView: View = {
  event: (event) => print(visibleJson(event)),
  request: ({ approval_id }, open) => (open ? print(visibleJson({ type: "approval_shown", approval_id })) : undefined),
  reply: (lines, ok) => print(visibleJson({ type: "reply", ok, lines })),
};

export function openLineScreen(connect: ConnectOperator, home: string, json: boolean): Screen {
  const view = json ? jsonView : plainView(home);
  const controller = new Controller(connect, {
    ...view,
    // A reader that falls behind loses output, not memory.
    event: (event) =>
      event.type === "command_output" && process.stdout.writableLength > MIB ? undefined : view.event(event),
  });

  let begun: number | undefined;
  const feed = splitLines(MAX_INPUT_BYTES, {
    line(text) {
      controller.handleLine(text, begun ?? performance.now());
      begun = undefined;
    },
    overflow: () => view.reply(["That line is too long."], false),
  });
  process.stdin.on("data", (chunk: Buffer) => {
    feed(chunk);
    if (chunk.at(-1) !== 0x0a) begun ??= performance.now();
  });
  for (const ending of ["end", "error"]) process.stdin.on(ending, () => controller.watchOnly());
  // Nobody is left to see what the agent does.
  process.stdout.on("error", () => controller.quit());
  return { done: controller.done, close: () => controller.close() };
}
