// Prints a table of behaviour. A row counts only if its action succeeds with no sandbox.
import { BOUNDARY } from "./boundary.mjs";
import { CONTENDERS, UNSANDBOXED } from "./contenders.mjs";
import { EVERYDAY } from "./everyday.mjs";
import { trial } from "./trial.mjs";

const WORK = { title: "work", rows: EVERYDAY, wanted: true, good: "works", bad: "**fails**" };
const ATTEMPTS = { title: "attempt", rows: BOUNDARY, wanted: false, good: "blocked", bad: "**succeeds**" };
const NO_RESULT = "**no result**";

function complain(message) {
  console.error(message);
  process.exitCode = 1;
}

async function cell(table, setting, rowName, column) {
  try {
    const { ok, output } = await trial(setting, CONTENDERS[column], table.rows[rowName]);
    if (process.env.VERBOSE) console.error(`  ${rowName}, ${column}: ${JSON.stringify(output.slice(-300))}`);
    return ok === table.wanted ? table.good : table.bad;
  } catch (error) {
    complain(`${rowName}, ${column}: ${error.message}`);
    return NO_RESULT;
  }
}

async function print(table, setting, onlyRows = "", onlyColumns = "") {
  const columns = Object.keys(CONTENDERS).filter((name) => new RegExp(onlyColumns).test(name));
  const results = [];
  console.log(`\n| ${table.title} | ${columns.join(" | ")} |\n|---|${"---|".repeat(columns.length)}`);
  for (const name of Object.keys(table.rows).filter((candidate) => new RegExp(onlyRows).test(candidate))) {
    const control = await trial(setting, UNSANDBOXED, table.rows[name]);
    if (!control.ok) {
      complain(`${name} fails with no sandbox, and is left out: ${control.output.slice(-300)}`);
      continue;
    }
    const cells = await Promise.all(columns.map((column) => cell(table, setting, name, column)));
    results.push(cells);
    console.log(`| ${name} | ${cells.join(" | ")} |`);
  }
  if (results.length === 0) complain("No row was run.");
  const totals = columns.map((_, index) => results.filter((cells) => cells[index] === table.good).length);
  console.log(`| **${table.good}, of ${results.length}** | ${totals.map((total) => `**${total}**`).join(" | ")} |`);
}

export const work = (setting, ...patterns) => print(WORK, setting, ...patterns);
export const boundary = (setting, ...patterns) => print(ATTEMPTS, setting, ...patterns);
