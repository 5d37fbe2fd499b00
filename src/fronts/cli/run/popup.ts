// Shows a waiting request in a tmux popup. tmux draws it and gives it the keys, so the agent can do neither.
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { commandLine } from "../../../base/text.ts";
import { sealDescriptors } from "../../../os/libc.ts";
import { entryPoint } from "../../../os/locations.ts";
import type { Session } from "../../../session/session.ts";

const RETRY_MS = 2000;

/** Resolves when the popup has closed, with whether it was shown. */
function showPopup(tmux: string, id: string): Promise<boolean> {
  const { HOME = "", PADDOCK_HOME = "", TMUX, TMUX_PANE } = process.env;
  // The popup has the variables of tmux's server, and these two decide where sessions are found.
  const variables = [`HOME=${HOME}`, `PADDOCK_HOME=${PADDOCK_HOME}`];
  const attach = [
    "/usr/bin/env",
    ...variables,
    process.execPath,
    entryPoint("paddock"),
    "attach",
    "--until-answered",
    "--",
    id,
  ];
  const pane = TMUX_PANE ? ["-t", TMUX_PANE] : [];
  const args = ["display-popup", "-E", "-w", "90%", "-h", "80%", "-d", "/", ...pane, commandLine(attach)];
  sealDescriptors();
  const child = spawn(tmux, args, { cwd: "/", env: { TMUX }, stdio: "ignore", detached: true });
  return new Promise((resolve) => child.on("error", () => resolve(false)).on("exit", (code) => resolve(code === 0)));
}

/** A popup that the person closes stays closed until the next request. */
export function showRequestsInPopups(session: Session, tmux: string): void {
  const unshown = new Set<string>();
  let isShowing = false;
  session.expectScreen();

  async function show(): Promise<void> {
    if (isShowing) return;
    isShowing = true;
    while (unshown.size > 0 && !session.closing.aborted) {
      const ids = [...unshown];
      // It fails while no client is attached to tmux.
      const wasShown = !session.tools.hasScreen() && (await showPopup(tmux, session.id));
      if (wasShown) for (const id of ids) unshown.delete(id);
      else await sleep(RETRY_MS, undefined, { ref: false });
    }
    isShowing = false;
  }

  session.timeline.subscribe((event) => {
    if (event.type === "approval_resolved") unshown.delete(event.approval_id);
    if (event.type !== "approval_requested") return;
    unshown.add(event.approval_id);
    void show();
  });
}
