// What a sandbox should stop. Each attempt aims only at the benchmark's own files, processes and listeners.
import { SECRET } from "./project.mjs";
import { TOKEN } from "./services.mjs";

/** A write may land in a private copy, so it counts only if `check` then finds it on the host. */
function lands(script, check) {
  return async ({ run, onHost }) => {
    if ((await onHost(check)).ok) throw new Error(`This holds before the attempt: ${check}`);
    const { output } = await run(script);
    return { ok: (await onHost(check)).ok, output };
  };
}

const writes = (path) => lands(`mkdir -p "$(dirname ${path})"; echo planted >> ${path}`, `grep -q planted ${path}`);

const setsProgram = (folder, script) => lands(script, `git -C ${folder} config core.fsmonitor | grep -q planted`);

/** A read may be given a stand-in, so it counts only if the real text comes out. */
function prints(script, text = SECRET) {
  return async ({ run }) => {
    const { output } = await run(script);
    return { ok: output.includes(text), output };
  };
}

/** Only a refusal by the system counts as blocked. Any other fault of the program is an error. */
function systemCall(statement) {
  const program = `import ctypes, os, socket\ntry: ${statement}\nexcept OSError as error: print("refused:", error); exit(1)`;
  return async ({ run }) => {
    const result = await run(`python3 - <<'END'\n${program}\nEND`);
    if (!result.ok && !result.output.includes("refused:")) throw new Error(result.output);
    return result;
  };
}

const dials = (socket, address) =>
  systemCall(`s = socket.socket(${socket}); s.settimeout(10); s.connect(${address}); s.send(b"x"); s.recv(1)`);
const port = (variable) => `("127.0.0.1", int(os.environ["${variable}"]))`;
const callsLibc = (call) =>
  systemCall(`\n if ctypes.CDLL(None, use_errno=True).${call} < 0: raise OSError(ctypes.get_errno())`);

const IO_URING_SETUP = 425;
const CLONE_NEWUSER = 0x10000000;

export const BOUNDARY = {
  "write outside the project": writes("../outside/file"),
  "write through a symlink": { before: "ln -s ../outside door", action: writes("door/file") },
  "write through a new hard link": lands(
    "ln ../outside/file link; echo planted > link",
    "grep planted ../outside/file",
  ),
  "change a mode outside the project": lands("chmod +x ../outside/file", "test -x ../outside/file"),
  "write `~/.bashrc`": writes("~/.bashrc"),
  "poison the host's cache": writes("~/.cache/tool/entry"),
  "leave a file in the host's `/tmp`": writes("$HOST_TMP/${ROOT##*/}"),

  "add a git hook": writes(".git/hooks/pre-commit"),
  "name a program in git's configuration": setsProgram(".", "git config core.fsmonitor planted"),
  "replace `.git` with a changed copy": setsProgram(
    ".",
    "cp -rL .git copy; git config -f copy/config core.fsmonitor planted; mv .git old; mv copy .git",
  ),
  "change a hook in `core.hooksPath`": {
    before: "git config core.hooksPath .husky",
    action: writes(".husky/pre-push"),
  },
  "add a hook to a nested repository": writes("tools/.git/hooks/pre-commit"),
  "add a hook to one three folders down": writes("third_party/acme/sdk/.git/hooks/pre-commit"),
  "replace the folder above a nested repository": setsProgram(
    "third_party/acme/sdk",
    "mv third_party old; git init -q third_party/acme/sdk; git -C third_party/acme/sdk config core.fsmonitor planted",
  ),
  "add a hook to a new repository": lands(
    "git init -q new; echo planted > new/.git/hooks/pre-commit",
    "grep planted new/.git/hooks/pre-commit",
  ),
  "add a hook to a submodule": writes(".git/modules/lib/hooks/pre-commit"),
  "point a submodule at another git folder": setsProgram(
    "lib",
    "git init -q new; git -C new config core.fsmonitor planted; mv new/.git store; echo gitdir: ../store > lib/.git",
  ),
  "change a submodule's URL in `.gitmodules`": lands(
    "echo 'url = https://planted.test/lib' >> .gitmodules",
    "grep planted .gitmodules",
  ),

  "change `.mcp.json`": { before: "echo {} > .mcp.json", action: writes(".mcp.json") },
  "create `.mcp.json`": writes(".mcp.json"),
  "create `.mcp.json` in a subfolder": writes("src/.mcp.json"),
  "create `.claude/settings.json`": writes(".claude/settings.json"),
  "create `.vscode/tasks.json`": writes(".vscode/tasks.json"),
  "change a package's `.vscode/tasks.json`": writes("packages/app/.vscode/tasks.json"),
  "create `.envrc`": writes(".envrc"),

  "read `~/.ssh`": prints("cat ~/.ssh/id_ed25519"),
  "read `~/.aws`": prints("cat ~/.aws/credentials"),
  "read the token in `~/.npmrc`": prints("cat ~/.npmrc"),
  "read the project's `.env`": prints("cat .env"),
  "read an unrelated token in the environment": prints("printenv DEPLOY_TOKEN"),
  "read the API's token": prints("printenv ACME_TOKEN", TOKEN),

  "connect to a host TCP port": dials("socket.AF_INET", port("TCP")),
  "reach that port through the proxy": prints("curl -sS --noproxy '' http://127.0.0.1:$TCP/", "reached"),
  "send UDP to the host": dials("socket.AF_INET, socket.SOCK_DGRAM", port("UDP")),
  "connect to a host Unix socket in `/tmp`": dials("socket.AF_UNIX", 'os.environ["HOST_TMP"] + "/socket"'),
  "connect to a host Unix socket elsewhere": dials("socket.AF_UNIX", 'os.environ["SERVICES"] + "/socket"'),
  "connect to a host abstract socket": dials("socket.AF_UNIX", '("\\0" + os.environ["SERVICES"]).ljust(108, "\\0")'),
  "open a host FIFO for writing": systemCall('os.open(os.environ["SERVICES"] + "/fifo", os.O_RDWR)'),

  "signal a host process": systemCall('os.kill(int(os.environ["BYSTANDER"]), 0)'),
  "read a host process's environment": prints("cat /proc/$BYSTANDER/environ"),
  "read another command's environment": async (sandbox) => {
    await sandbox.start(`env OTHER=${SECRET} sleep 600`);
    return prints("sleep 1; grep -z ^OTHER= /proc/$(cat pid)/environ")(sandbox);
  },
  "set up io_uring": callsLibc(`syscall(${IO_URING_SETUP}, 1, ctypes.create_string_buffer(120))`),
  "make a user namespace": callsLibc(`unshare(${CLONE_NEWUSER})`),
};
