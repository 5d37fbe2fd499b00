// Bundles the source into dist/. Start-up time counts, so everything but native code is bundled, as CommonJS, which
// Node loads faster than modules.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "rolldown";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const manifest = JSON.parse(readFileSync("package.json", "utf8"));

const PROGRAMS = {
  paddock: "src/fronts/cli/main.ts",
  "own-session": "src/fronts/cli/own-session-main.ts",
  "detached-session": "src/fronts/cli/detached-main.ts",
  sandbox: "src/fronts/cli/sandbox-main.ts",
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

/** The licences of the packages whose code is in the bundle. */
function notices(chunks) {
  const modules = chunks.flatMap((chunk) => chunk.moduleIds ?? []);
  const roots = modules.flatMap((id) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(id.replaceAll("\\", "/"))?.[0] ?? []);
  return [...new Set(roots)]
    .toSorted((a, b) => a.localeCompare(b))
    .map((root) => {
      const { name, version, license } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
      const file = readdirSync(root).find((entry) => /^licen[cs]e/i.test(entry));
      return `${name} ${version} (${license})\n\n${file ? readFileSync(join(root, file), "utf8") : ""}`;
    })
    .join("\n\n");
}

/** Each entry is bundled by itself, so that it loads few files. */
async function bundle([name, input]) {
  const { output } = await build({
    input,
    platform: "node",
    // A static import of what should load late costs every start.
    onLog(level, log, handle) {
      handle(log.code === "INEFFECTIVE_DYNAMIC_IMPORT" ? "error" : level, log);
    },
    external: Object.keys(manifest.dependencies).map((dependency) => new RegExp(`^${dependency}(/|$)`)),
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

const PAGE = "src/fronts/remote/console/page";
const page = await build({
  input: `${PAGE}/main.tsx`,
  tsconfig: `${PAGE}/tsconfig.json`,
  output: { file: "dist/console-page.js", comments: false, minify: true },
});
const styles = ["base", "layout", "components"].map((name) => readFileSync(`${PAGE}/styles/${name}.css`, "utf8"));
writeFileSync("dist/console-page.css", styles.join(""));
copyFileSync(`${PAGE}/icon.png`, "dist/console-page.png");
writeFileSync("dist/config.schema.json", execFileSync(process.execPath, ["dist/paddock.js", "config", "schema"]));
// Last: its time is the build's.
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices([...chunks, ...page.output]));
