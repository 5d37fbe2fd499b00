// Prints the tables that set Paddock beside its peers: all of them, or the one that is named. `run.mjs` starts it.
import { inWorld } from "../support.mjs";
import { latency } from "./latency.mjs";
import { calls, sizes } from "./mcp.mjs";
import { build } from "./project.mjs";
import { startServices } from "./services.mjs";
import { boundary, work } from "./tables.mjs";

const TABLES = { work, boundary, latency, calls, sizes };
const [name, ...patterns] = process.argv.slice(2);

if (name !== undefined && !Object.hasOwn(TABLES, name)) {
  console.error(`Usage: npm run bench:compare -- [${Object.keys(TABLES).join("|")}] [ROWS] [COLUMNS]`);
  process.exit(2);
}

await inWorld(async (original) => {
  await build(original);
  const { env, close } = await startServices(original);
  try {
    for (const print of name ? [TABLES[name]] : Object.values(TABLES)) await print({ original, env }, ...patterns);
  } finally {
    close();
  }
});
