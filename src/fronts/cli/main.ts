// The `paddock` program. `paddock sandbox -- PROGRAM` may wrap every command of a build, and has no options to parse, so
// it is bundled by itself and loads nothing else.
import { createRequire } from "node:module";

const [command, separator] = process.argv.slice(2);
if (command === "sandbox" && separator === "--") createRequire(import.meta.filename)("./sandbox.js");
else void import("./commands.ts");
