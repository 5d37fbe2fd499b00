// A real shell on a real terminal, with Paddock's completions loaded as docs/commands.md says.
import { join } from "node:path";
import { spawn } from "@lydell/node-pty";
import xterm from "@xterm/headless";
import { eventually } from "./agent.ts";
import { PADDOCK, preloadFor, put } from "./world.ts";

const SHELLS = {
  bash: { rc: ".bashrc", args: ["--noprofile"], plain: "PS1='> '", load: 'eval "$(paddock completions bash)"' },
  zsh: {
    rc: ".zshrc",
    args: ["--no-globalrcs"],
    plain: "PS1='> '; bindkey -e",
    load: 'autoload -U compinit; compinit -u; eval "$(paddock completions zsh)"',
  },
  fish: {
    rc: ".config/fish/config.fish",
    args: [],
    plain: "function fish_prompt; echo -n '> '; end; set fish_autosuggestion_enabled 0",
    load: "paddock completions fish | source",
  },
};

/** A mark that is typed after the keys, and so shows when the shell has dealt with them. */
const END = "END";

export async function openShell(world, name, load = SHELLS[name].load) {
  const { rc, args, plain } = SHELLS[name];
  const command = [process.execPath, ...preloadFor([]), PADDOCK].map((word) => `'${word}'`).join(" ");
  put(join(world.outside, "bin/paddock"), `#!/bin/sh\nexec ${command} "$@"\n`, 0o755);
  put(join(world.home, rc), `${plain}\n${load}\n`);
  // Without this folder, fish reads every manual page in the background.
  put(join(world.home, ".local/share/fish/generated_completions/none"), "");
  const size = { cols: 200, rows: 50 };
  const terminal = new xterm.Terminal({ ...size, allowProposedApi: true });
  const env = { ...world.env, TERM: "xterm-256color", PATH: `${world.outside}/bin:${world.env.PATH}` };
  const pty = spawn(name, args, { ...size, cwd: world.project, env });
  pty.onData((data) => terminal.write(data));
  // A shell may ask the terminal what it can do.
  terminal.onData((data) => pty.write(data));
  const exited = new Promise((resolve) => pty.onExit(resolve));
  world.cleanups.push(() => (pty.kill("SIGKILL"), exited));

  const buffer = terminal.buffer.active;
  const row = (number) => buffer.getLine(buffer.baseY + number).translateToString(true);
  const line = () => row(buffer.cursorY).trimEnd();
  const screen = () => Array.from({ length: size.rows }, (_, number) => row(number)).join("\n");
  await eventually(() => line() === ">");

  async function clear() {
    pty.write("\x15\x0c");
    await eventually(() => screen().trim() === ">");
  }
  return {
    /** The line as one Tab leaves it. */
    async complete(typed) {
      await clear();
      pty.write(`${typed}\t${END}`);
      await eventually(() => line().endsWith(END));
      return line().slice("> ".length, -END.length);
    },
    /** The screen, once it lists `wanted` among the choices. */
    async list(typed, wanted) {
      await clear();
      pty.write(name === "bash" ? `${typed}\t\t` : `${typed}\t`);
      await eventually(() => screen().includes(wanted));
      return screen();
    },
  };
}
