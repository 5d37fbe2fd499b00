// The examples that end each command's `--help`.
import type { Command } from "commander";

type Example = [purpose: string, line: string];

const EXAMPLES: Record<string, Example[]> = {
  paddock: [
    ["Run a whole agent in the sandbox.", "paddock run claude"],
    ["Open a session here, for an agent that is connected over MCP.", "paddock"],
    ["See the options and examples of one command.", "paddock undo --help"],
  ],
  "paddock start": [
    ["Open a session with the id shop.", "paddock start shop"],
    ["Keep it in the background, with one more folder to write.", "paddock start --detach --writable-root ../lib"],
  ],
  "paddock run": [
    ["Run Claude Code in the sandbox.", "paddock run claude"],
    ["Name the session. All that follows the program is passed to it.", "paddock run --id shop codex resume --last"],
  ],
  "paddock mcp": [
    ["The command to give an MCP client that works in a project's folder.", "paddock mcp --here"],
    ["The one for a client that has no project folder.", "paddock mcp --root /path/to/project"],
  ],
  "paddock attach": [
    ["Show the screen of this folder's session.", "paddock attach"],
    ["Answer the requests of the session shop, and leave.", "paddock attach shop --until-answered"],
  ],
  "paddock sessions": [["List ended sessions as well as live ones.", "paddock sessions --all"]],
  "paddock sandbox": [
    ["Run a script that can write nothing and has no network.", "paddock sandbox -- python3 analysis.py"],
    ["Let a build write this folder.", "paddock sandbox -c sandbox.profile=workspace -- make test"],
    ["Let a program reach a local database.", "paddock sandbox --host-port 5432 -- psql -h localhost"],
  ],
  "paddock init": [["See what is proposed for this project, and agree or not.", "paddock init"]],
  "paddock config": [["Show what a session in this folder would be allowed.", "paddock config resolve --session"]],
  "paddock config resolve": [
    ["Show a session's mounts or profile.", "paddock config resolve --session --plan"],
    ["See what a setting would change.", "paddock config resolve -c 'sandbox.filesystem.deny=[.env]'"],
  ],
  "paddock config trust": [["Accept the project's file, once you have read it.", "paddock config trust"]],
  "paddock config schema": [["Save the schema for an editor.", "paddock config schema > paddock.schema.json"]],
  "paddock doctor": [
    ["Find out why the sandbox does not start.", "paddock doctor"],
    ["Try another backend.", "paddock doctor -c sandbox.backend=landlock"],
  ],
  "paddock log": [["Save the log of the session shop.", "paddock log shop --json > shop.jsonl"]],
  "paddock steps": [["List the steps, with the numbers that diff and undo take.", "paddock steps"]],
  "paddock diff": [
    ["List the files that the last session changed.", "paddock diff --stat"],
    ["Show what step 12 did to one folder.", "paddock diff --only 12 -- src"],
  ],
  "paddock undo": [
    ["Take back the last step.", "paddock undo"],
    ["Take back step 12, and keep the later ones.", "paddock undo --only 12"],
    ["Take back the newest change to one file.", "paddock undo -- src/cart.js"],
  ],
  "paddock serve": [
    ["Serve a session in this folder.", "paddock serve --root ."],
    ["Offer the live session shop, on another port.", "paddock serve --session shop --port 9000"],
  ],
  "paddock invite": [["Print a URL for `paddock join`, on the machine that serves.", "paddock invite"]],
  "paddock join": [
    ["Offer this folder to the server that made the URL.", "paddock join https://paddock.example.org/join/TOKEN"],
  ],
  "paddock completions": [
    ["Load them in bash. Put this line in ~/.bashrc to keep them.", 'eval "$(paddock completions bash)"'],
    ["The same for zsh, in ~/.zshrc after compinit.", 'eval "$(paddock completions zsh)"'],
    ["The same for fish, in ~/.config/fish/config.fish.", "paddock completions fish | source"],
  ],
};

function fullName(command: Command): string {
  return command.parent ? `${fullName(command.parent)} ${command.name()}` : command.name();
}

export function examplesOf(command: Command): string {
  const examples = EXAMPLES[fullName(command)] ?? [];
  return `\nExamples:\n${examples.map(([purpose, line]) => `  # ${purpose}\n  $ ${line}`).join("\n\n")}`;
}
