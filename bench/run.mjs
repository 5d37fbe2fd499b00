// Runs the benchmarks that are named, or all of them. Each figure is a ratio of two things measured in turn, in one run.
import { cpus, release } from "node:os";
import { inWorld } from "./support.mjs";

const SUITES = ["session", "sandbox", "credentials", "coding", "history", "remote"];
const named = process.argv.slice(2);

console.log(`${cpus().length} × ${cpus()[0].model}, Linux ${release()}, Node ${process.version}\n`);
for (const suite of named.length > 0 ? named : SUITES) {
  const benchmarks = await import(`./${suite}.mjs`);
  console.log(`## ${suite}\n\n| what | Paddock | beside | figure | target |\n|---|---|---|---|---|`);
  for (const benchmark of Object.values(benchmarks)) await inWorld(benchmark);
  console.log();
}
