import { rgPath } from "@vscode/ripgrep";
import { makeRepository, openAgent, race, ratioRow, row, timed } from "./support.mjs";

const OFF = ["-c", "session.checkpoints=false"];

export async function largeTree(world) {
  await makeRepository(world, 50_000);
  const open = async (...options) => {
    let agent;
    const time = await timed(async () => await (agent = await openAgent(world, ...options)).call("session_info"));
    return { agent, time };
  };
  const [off, on] = [await open(...OFF), await open()];
  ratioRow("session start, 50,000 files", on.time, "checkpoints off", off.time, 1.5);
  const first = await timed(() => on.agent.call("execute", { command: ["true"] }));
  row("the first command, which waits for the first snapshot", `${(first / 1000).toFixed(1)} s`, "", "", "", true);

  const change = { shell: "echo $RANDOM >> package-0/module-0/file-0.js" };
  const [withThem, without, status] = await race(
    30,
    () => on.agent.call("execute", change),
    () => off.agent.call("execute", change),
    () => world.run(["git", "status", "--porcelain"]),
  );
  ratioRow(
    "what checkpoints add to a command that changes one of them",
    Math.max(0, withThem - without),
    "`git status`",
    status,
    1.5,
  );

  const pattern = "value4999\\d =";
  const [own, bare] = await race(
    15,
    () => on.agent.text("search_text", { pattern }),
    () => world.run([rgPath, "-n", pattern, "."]),
  );
  ratioRow("`search_text` in them", own, "bare `rg`", bare, 1.5);
}

export async function toolList(world) {
  const bytes = JSON.stringify(
    await (await openAgent(world, "-c", "browser.enabled=true")).request("tools/list"),
  ).length;
  row("the tool list, with the browser", `${(bytes / 1000).toFixed(1)} KB`, "", "", "< 16 KB", bytes < 16_000);
}
