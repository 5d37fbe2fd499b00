import type { ConnectOperator } from "../../protocol/messages.ts";
import type { Screen } from "./controller.ts";
import { openLineScreen } from "./lines.ts";
import { openTerminalScreen } from "./terminal.ts";

export function openScreen(connect: ConnectOperator, home: string, json: boolean): Screen {
  const hasTerminal = process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== "dumb";
  return hasTerminal && !json ? openTerminalScreen(connect, home) : openLineScreen(connect, home, json);
}
