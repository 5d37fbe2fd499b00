import { spawn } from "@lydell/node-pty";
import xterm from "@xterm/headless";
import { eventually } from "./agent.ts";
import { PADDOCK, preloadFor } from "./world.ts";

/** Runs Paddock on a real pseudo-terminal, and reads it through a terminal emulator. */
export function inTerminal(world, args, { cols = 100, rows = 40, env = {}, under = [] } = {}) {
  const [program, ...rest] = [...under, process.execPath, ...preloadFor(under), PADDOCK, ...args];
  const terminal = new xterm.Terminal({ cols, rows, scrollback: 10_000, allowProposedApi: true });
  const pty = spawn(program, rest, {
    cols,
    rows,
    cwd: world.project,
    env: { ...world.env, TERM: "xterm-256color", ...env },
  });
  let raw = "";
  let running = true;
  pty.onData((data) => {
    raw += data;
    terminal.write(data);
  });
  const exited = new Promise((resolve) => pty.onExit((exit) => ((running = false), resolve(exit))));
  world.cleanups.push(() => (running && pty.kill("SIGTERM"), exited));

  function text() {
    const buffer = terminal.buffer.active;
    return Array.from({ length: buffer.length }, (_, row) => buffer.getLine(row).translateToString(true))
      .join("\n")
      .trimEnd();
  }
  return {
    pid: pty.pid,
    exited,
    text,
    raw: () => raw,
    /** The rows that are in view. */
    screen: () => text().split("\n").slice(terminal.buffer.active.baseY).join("\n"),
    lastLine: () => text().split("\n").at(-1).trimEnd(),
    /** Closes the terminal, as closing its window does. */
    hangUp: () => pty.destroy(),
    press: (keys) => pty.write(keys),
    shows: (wanted) => eventually(() => text().includes(wanted)),
    resize(newCols, newRows) {
      terminal.resize(newCols, newRows);
      pty.resize(newCols, newRows);
    },
  };
}
