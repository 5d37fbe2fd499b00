import type { Variables } from "../boundary/policy/environment.ts";
import { type FindLauncher, LAUNCHER_ENVIRONMENT } from "../boundary/launch/launchers.ts";
import { runLauncher } from "../boundary/launch/run-launcher.ts";

/** Tells the desktop, where there is one, that a request waits. None of the agent's text goes into it. */
export function notifyDesktop(sessionId: string, find: FindLauncher, inherited: Variables): void {
  const [title, body] = ["Paddock: the agent asks for approval", `Run: paddock attach ${sessionId}`];
  const script = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
  if (process.platform === "darwin")
    return void runLauncher(["/usr/bin/osascript", ...script.flatMap((line) => ["-e", line]), title, body]);
  const program = find("notify-send");
  if (!program) return;
  // Desktop clients strip these variables, but the bus has a usual address.
  const bus = inherited.DBUS_SESSION_BUS_ADDRESS ?? `unix:path=/run/user/${process.getuid?.()}/bus`;
  const env = { ...LAUNCHER_ENVIRONMENT, DBUS_SESSION_BUS_ADDRESS: bus, DISPLAY: inherited.DISPLAY };
  void runLauncher([program, "--app-name=Paddock", title, body], { env });
}
