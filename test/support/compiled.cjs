// Preloaded into the `paddock` that a test starts. A run starts it a thousand times, so what V8 has compiled of the
// bundle is kept from one start to the next. A copy of this file runs, in the folder that holds what is kept.
const { readFileSync, renameSync, statSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { Script } = require("node:vm");

const compile = Module.prototype._compile;
const unkept = new Map();

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

// At the end, a script's data includes the functions that have run.
process.on("exit", () => {
  for (const [kept, script] of unkept) {
    const draft = `${kept}-${Math.random()}`;
    attempt(() => (writeFileSync(draft, script.createCachedData()), renameSync(draft, kept)));
  }
});

Module.prototype._compile = function (source, filename, ...rest) {
  // The program's own chunks, and not its entry.
  if (path.dirname(filename) !== path.dirname(process.argv[1]) || filename === process.argv[1])
    return compile.call(this, source, filename, ...rest);
  const kept = path.join(__dirname, `${path.basename(filename)}-${statSync(filename).mtimeMs}`);
  const cachedData = attempt(() => readFileSync(kept));
  const script = new Script(Module.wrap(source), { filename, cachedData });
  if (!cachedData) unkept.set(kept, script);
  const { exports } = this;
  const load = Module.createRequire(filename);
  return script.runInThisContext().call(exports, exports, load, this, filename, path.dirname(filename));
};
