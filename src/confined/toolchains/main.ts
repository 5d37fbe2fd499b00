// Prints the toolchains on PATH and their versions, as JSON. It runs as an ordinary command: they may be the agent's.
import { execFile } from "node:child_process";

// prettier-ignore
const TOOLCHAINS: Record<string, string[]> = {
  bash: [], git: [], gh: [], node: [], npm: [], pnpm: [], yarn: [], bun: [], deno: [], python3: [], pip: [], uv: [], gcc: [], clang: [],
  make: [], cmake: [], gdb: [], rustc: [], cargo: [], go: ["version"], java: ["-version"], mvn: [], dotnet: [], ruby: [], php: [],
  perl: [], lua: ["-v"], R: [], curl: [],
};

function versionOf(name: string, args: string[]): Promise<[string, string][]> {
  return new Promise((resolve) => {
    execFile(
      name,
      args.length > 0 ? args : ["--version"],
      { timeout: 10_000, killSignal: "SIGKILL" },
      (error, stdout, stderr) => {
        const version = /\d+\.\d+(\.\d+)?/.exec(`${stdout}\n${stderr}`.replace(/^Picked up .*/m, ""))?.[0];
        resolve(error || !version ? [] : [[name, version]]);
      },
    ).stdin?.end();
  });
}

void Promise.all(Object.entries(TOOLCHAINS).map(([name, args]) => versionOf(name, args))).then((found) =>
  process.stdout.write(JSON.stringify(Object.fromEntries(found.flat()))),
);
