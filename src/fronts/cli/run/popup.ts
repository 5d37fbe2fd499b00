// Shows a waiting request in a tmux popup. tmux draws it and gives it the keys, so the agent can do neither.
import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { commandLine } from "../../../base/text.ts";
import { sealDescriptors } from "../../../os/libc.ts";
import { entryPoint } from "../../../os/locations.ts";
import type { Session } from "../../../session/session.ts";

const RETRY_MS = 2000;
/** tmux passes on the status of a popup's command. It also exits with 0 when it shows nothing, as over another popup. */
const SHOWN_STATUS = 7;

async function runTmux(tmux: string, args: string[]): Promise<{ status: number | null; output: string }> {
  sealDescriptors();
  const env = { TMUX: process.env.TMUX };
  const child = spawn(tmux, args, { cwd: "/", env, stdio: ["ignore", "pipe", "ignore"], detached: true });
  const status = new Promise<number | null>((resolve) => child.on("error", () => resolve(null)).on("exit", resolve));
  const output = text(child.stdout).catch(() => "");
  return { status: await status, output: await output };
}

/** The most active client of the pane's own tmux session. Left to itself, tmux would pick one that shows another project. */
async function clientOfPane(tmux: string, pane: string[]): Promise<string | undefined> {
  const { output } = await runTmux(tmux, ["list-clients", ...pane, "-F", "#{client_activity} #{client_name}"]);
  const newest = output.split("\n").toSorted().at(-1);
  return /^\d+ (.+)/.exec(newest ?? "")?.[1];
}

/** Resolves when the popup has closed, with whether it was shown. */
async function showPopup(tmux: string, id: string): Promise<boolean> {
  const { HOME = "", PADDOCK_HOME = "", TMUX_PANE } = process.env;
  const pane = TMUX_PANE ? ["-t", TMUX_PANE] : [];
  const client = await clientOfPane(tmux, pane);
  if (client === undefined) return false;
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
  const place = ["-w", "90%", "-h", "80%", "-d", "/", "-c", client, ...pane];
  const command = `${commandLine(attach)} && exit ${SHOWN_STATUS}`;
  const { status } = await runTmux(tmux, ["display-popup", "-E", ...place, command]);
  return status === SHOWN_STATUS;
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
      // It fails while nobody is attached to that tmux session, or another popup is open.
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
