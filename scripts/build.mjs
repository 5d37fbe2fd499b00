// Bundles the source into dist/, with the libraries that start-up needs. The format is CommonJS, which Node loads
// faster than modules.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "rolldown";
import { checkListed, NEEDED_AT_START, noticesOf, packagesIn } from "./bundled-packages.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const manifest = JSON.parse(readFileSync("package.json", "utf8"));

const PROGRAMS = {
  paddock: "src/fronts/cli/main.ts",
  "own-session": "src/fronts/cli/own-session-main.ts",
  "detached-session": "src/fronts/cli/detached-main.ts",
  sandbox: "src/fronts/cli/sandbox-main.ts",
  serve: "src/fronts/cli/serve-main.ts",
  keeper: "src/boundary/launch/bubblewrap/keeper-main.ts",
  "credential-proxy": "src/boundary/egress/credentials/main.ts",
  init: "src/confined/init/main.ts",
  "terminal-start": "src/confined/init/terminal-main.ts",
  "job-control": "src/confined/job-control/main.ts",
  "job-start": "src/confined/job-control/start-main.ts",
  launcher: "src/boundary/launch/direct/launcher-main.ts",
  supervisor: "src/boundary/launch/direct/supervisor-main.ts",
  "windows-starter": "src/boundary/launch/direct/windows-starter-main.ts",
  "mxc-relay": "src/boundary/launch/mxc/relay-main.ts",
  connect: "src/confined/connect/main.ts",
  "git-ssh": "src/confined/connect/git-ssh-main.ts",
  "file-worker": "src/confined/files/main.ts",
  "checkpoint-worker": "src/confined/history/main.ts",
  canary: "src/confined/canary/main.ts",
  seed: "src/confined/seed/main.ts",
  toolchains: "src/confined/toolchains/main.ts",
  browser: "src/confined/browser/main.ts",
  terminal: "src/confined/terminal/main.ts",
};

/** `paddock serve` faces the network and starts once, so none of its libraries is bundled. */
function externalsOf(name) {
  const bundled = name === "serve" ? [] : NEEDED_AT_START;
  return Object.keys(manifest.dependencies)
    .filter((dependency) => !bundled.includes(dependency))
    .map((dependency) => new RegExp(`^${dependency}(/|$)`));
}

// A static import of what should load late costs every start. A package that is not installed would fail at run time.
const FATAL_WARNINGS = ["INEFFECTIVE_DYNAMIC_IMPORT", "UNRESOLVED_IMPORT"];

/** Each entry is bundled by itself, so that it loads few files. */
async function bundle([name, input]) {
  const { output } = await build({
    input,
    platform: "node",
    onLog(level, log, handle) {
      handle(FATAL_WARNINGS.includes(log.code) ? "error" : level, log);
    },
    external: externalsOf(name),
    output: {
      dir: "dist",
      format: "cjs",
      strict: true,
      comments: false,
      // Less text is less to parse at each start. The maps lead back to the source.
      minify: true,
      charset: "ascii",
      sourcemap: true,
      dynamicImportInCjs: false,
      entryFileNames: `${name}.js`,
      postBanner: (chunk) => (chunk.isEntry && name === "paddock" ? "#!/usr/bin/env node" : ""),
      chunkFileNames: `${name}.[name].js`,
    },
  });
  return output;
}

rmSync("dist", { recursive: true, force: true });
const chunks = (
  await Promise.all(Object.entries({ ...PROGRAMS, library: "src/fronts/library/library.ts" }).map(bundle))
).flat();
writeFileSync("dist/package.json", '{ "type": "commonjs" }\n');
chmodSync("dist/paddock.js", 0o755);

writeFileSync("dist/index.mjs", 'import library from "./library.js";\nexport const { sandbox } = library;\n');
const types = readFileSync("src/fronts/library/api.ts", "utf8").replace(/^.*\n/, "");
writeFileSync("dist/index.d.mts", `${types}\nexport declare const sandbox: OpenSandbox;\n`);

for (const shell of ["bash", "zsh", "fish"])
  copyFileSync(`src/fronts/cli/completions/paddock.${shell}`, `dist/completions.${shell}`);

const PAGE = "src/fronts/remote/console/page";
const page = await build({
  input: `${PAGE}/main.tsx`,
  tsconfig: `${PAGE}/tsconfig.json`,
  output: { file: "dist/console-page.js", comments: false, minify: true, sourcemap: true },
});
const styles = ["base", "layout", "components"].map((name) => readFileSync(`${PAGE}/styles/${name}.css`, "utf8"));
writeFileSync("dist/console-page.css", styles.join(""));
copyFileSync(`${PAGE}/icon.png`, "dist/console-page.png");
writeFileSync("dist/config.schema.json", execFileSync(process.execPath, ["dist/paddock.js", "config", "schema"]));

const packages = packagesIn([...chunks, ...page.output]);
checkListed(packages, manifest.dependencies);
// Last: its time is the build's.
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", noticesOf(packages));
