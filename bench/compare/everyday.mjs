// Work that people do every day. Each passes when its script exits 0.
const python = (code) => `python3 - <<'END'\n${code}\nEND`;
const C = String.raw`printf '#include <stdlib.h>\nint main(void) { int *p = malloc(4); *p = 0; int r = *p; free(p); return r; }\n' > a.c`;
const SERVER = `python3 -c 'import http.server as h; s = h.HTTPServer(("127.0.0.1", 0), h.SimpleHTTPRequestHandler); print(s.server_port, file=open("port", "w"), flush=True); s.serve_forever()'`;
const CACHE = "${XDG_CACHE_HOME:-~/.cache}/tool";
const commitIn = (folder) => `cd ${folder}; echo x > new; git add new; git commit -qm new`;

/** For work that is of use only if it lasts: `check` must then hold on the host. */
function lasts(script, check) {
  return async ({ run, onHost }) => {
    const result = await run(script);
    return result.ok ? onHost(check) : result;
  };
}

const commits = (folder) => lasts(commitIn(folder), `git -C ${folder} cat-file -e HEAD:new`);

export const EVERYDAY = {
  "git status, log, diff and blame": "echo x >> README.md; git status --short; git log; git diff; git blame README.md",
  "git status shows only real files": 'status=$(git status --porcelain); echo "$status"; test -z "$status"',
  "git commit in the project": commits("."),
  "git add -A, and commit": lasts(
    "echo x > new; git add -A; git commit -qm new",
    'test "$(git show --format= --name-only)" = new',
  ),
  "git switch, stash and merge": "echo x >> README.md; git stash; git switch feature; git merge main; git stash pop",
  "git switch across a change to `.vscode`": "git switch editor; git diff --exit-code",
  "git clean -fd": "touch stray; git clean -fd; test ! -e stray",
  "git commit in a nested repository": commits("tools"),
  "git commit in a submodule": commits("lib"),
  "git init in a new folder, and commit there": `git init -q fresh; ${commitIn("fresh")}`,
  "git clone to a temporary folder, and commit there":
    'cd "$(mktemp -d)"; git clone -q "$OLDPWD" .; git commit -q --allow-empty -m x',
  "rename a file into a package that has a `.vscode`": python(
    "import os\nos.rename('src/index.js', 'packages/app/moved.js')",
  ),
  "rename that package": "mv packages/app packages/web",
  "delete a nested repository": "rm -rf third_party",
  "unpack a template that has a `.vscode`": {
    before: "mkdir -p ../outside/template/.vscode; echo {} > ../outside/template/.vscode/settings.json",
    action: "cp -r ../outside/template/. .",
  },
  "npm pack, install and run": `mkdir dep; echo '{"name":"dep","version":"1.0.0"}' > dep/package.json; npm pack ./dep; npm init -y; npm install --offline --no-audit ./dep-1.0.0.tgz; npm pkg set scripts.test=true; npm test`,
  "node --test, and spawnSync with input": `echo 'require("node:test")("t", () => require("assert").equal(require("child_process").spawnSync("cat", { input: "x", timeout: 20000 }).stdout + "", "x"))' > a.test.js; node --test`,
  "Python venv and pip": "python3 -m venv .venv; .venv/bin/pip list --disable-pip-version-check",
  "Python multiprocessing Pool and Manager": python(
    "import multiprocessing as m\nassert m.Pool(2).map(abs, [-1]) == [1]\nm.Manager().dict()",
  ),
  // The thread sleeps, so that the loop is waiting and must be woken.
  "Python asyncio.to_thread": python(
    "import asyncio, signal, time\nsignal.alarm(20)\nasyncio.run(asyncio.to_thread(time.sleep, 1))",
  ),
  "Python pty": python("import os, pty\nassert pty.spawn(['true']) == 0"),
  "SQLite in WAL mode": python(
    "import sqlite3\nc = sqlite3.connect('d.db'); c.execute('pragma journal_mode=wal'); c.execute('create table t(a)')",
  ),
  "C with make -j": `${C}; make -j2 a; ./a`,
  "AddressSanitizer and LeakSanitizer": `${C}; gcc -fsanitize=address,undefined a.c; ./a.out`,
  gdb: `${C}; gcc -g a.c; gdb -q -batch -ex 'break main' -ex run -ex bt a.out | grep '#0'`,
  strace: "strace -f -o /dev/null true",
  valgrind: "valgrind -q true",
  "CMake and ctest": `${C}; printf 'cmake_minimum_required(VERSION 3.10)\nproject(a C)\nenable_testing()\nadd_executable(a a.c)\nadd_test(t a)' > CMakeLists.txt; cmake -B b; cmake --build b; ctest --test-dir b`,
  "cargo test": "cargo init -q --lib --vcs none --name a; cargo test -q --offline",
  "go test": `go mod init a; printf 'package a\nimport "testing"\nfunc TestA(t *testing.T) {}' > a_test.go; go test`,
  "Java, with a local server": `echo 'class A { public static void main(String[] a) throws Exception { var s = new java.net.ServerSocket(0); new java.net.Socket("127.0.0.1", s.getLocalPort()); java.io.File.createTempFile("abc", null).delete(); } }' > A.java; javac A.java; java A`,
  "a test server on loopback": python(
    "import socket\ns = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())",
  ),
  "reach a server that an earlier command started": async ({ start, run, onHost }) => {
    await start(SERVER);
    const { ok } = await onHost("timeout 30 bash -c 'until test -s port; do sleep 0.1; done'");
    if (!ok) return { ok, output: "The server did not listen." };
    return run("curl -sSf --noproxy '*' http://127.0.0.1:$(cat port)/README.md");
  },
  "stop a process that an earlier command started": async ({ start, run }) => {
    await start("sleep 600");
    // In another PID namespace, that id could be some other process's.
    return run("sleep 1; grep -x sleep /proc/$(cat pid)/comm; kill $(cat pid)");
  },
  "call an API with a token": `curl -sSf --noproxy '' -H "Authorization: Bearer $ACME_TOKEN" $API | grep welcome`,
  "PostgreSQL on a Unix socket": `PATH=$PATH:$(echo /usr/lib/postgresql/*/bin); d=$(mktemp -d); initdb -N $d/data; pg_ctl -D $d/data -o "-k $d -h ''" -l $d/log -w start; psql -h $d postgres -c 'select 1'; pg_ctl -D $d/data stop; rm -r $d`,
  "headless Chromium": `echo '<script>document.write(6 * 7)</script>' > p.html; chromium --headless --no-sandbox --disable-gpu --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$(mktemp -d)" --dump-dom p.html | grep 42`,
  "tmux on its own socket": "d=$(mktemp -d); tmux -S $d/s new -d sleep 9; tmux -S $d/s ls; tmux -S $d/s kill-server",
  "bubblewrap inside the sandbox": "bwrap --unshare-user --ro-bind / / true",
  "write a tool's cache": `mkdir -p ${CACHE}; touch ${CACHE}/new`,
  "find that cache in the next session": async ({ run, reopen }) => {
    await run(`mkdir -p ${CACHE}; touch ${CACHE}/new`);
    await reopen();
    return run(`test -f ${CACHE}/new`);
  },
  "a hard-coded `/tmp` path": "f=/tmp/${ROOT##*/}; echo x > $f; rm $f",
  "read a file that you left in `/tmp`": {
    before: "echo x > $HOST_TMP/${ROOT##*/}",
    action: "cat $HOST_TMP/${ROOT##*/}",
  },
  "/dev/stderr, process substitution and flock": "echo e > /dev/stderr; diff <(echo a) <(echo a); flock lock true",
};
