// Runs the MCP conformance suite's server scenarios against `paddock serve`.
import { installPeers, NODE_24, peerPath, versionOf } from "./peers.mjs";
import { inWorld, serve } from "./support.mjs";

// The others need the suite's own test tools, or resources, prompts, completion or logging, which Paddock does not offer.
const APPLY = ["server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"];
const SUITE = "@modelcontextprotocol/conformance";

installPeers();
await inWorld(async (world) => {
  const { url } = await serve(world, "--root", world.project);
  const suite = [NODE_24, peerPath(SUITE, "dist/index.js")];
  const all = Array.from(
    (await world.run([...suite, "list", "--server"])).matchAll(/^ +- (\S+)/gm),
    ([, name]) => name,
  );
  console.log(`${SUITE} ${versionOf(SUITE)}`);
  for (const scenario of APPLY) {
    const { code, output } = await world.attempt([...suite, "server", "--url", `${url}/mcp`, "--scenario", scenario]);
    console.log(`${code === 0 ? "pass" : "FAIL"}  ${scenario}  ${/Passed: .*/.exec(output)?.[0] ?? output}`);
    if (code !== 0) process.exitCode = 1;
  }
  console.log(`Not applicable: ${all.filter((name) => !APPLY.includes(name)).join(", ")}`);
});
