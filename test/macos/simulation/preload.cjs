// Makes each of Paddock's programs take its darwin paths, and leads its native calls to darwin.c.
const { existsSync, readFileSync, writeFileSync } = require("node:fs");
const Module = require("node:module");

const machine = process.env.SIMULATED_MACHINE;
const TRANSLATED =
  /\b(ioctl|tc[gs]etattr|cfmakeraw|posix_spawnattr_setflags|posix_spawn_file_actions_addopen|sendmsg|recvmsg|confstr|sysctl|shm_open)\(/;
const ONLY_ON_LINUX = /\b(prctl|capset|syscall|inotify_\w+|memfd_create|setns|unshare)\(/;

/** The stand-in for sandbox-exec. */
function withSandboxExec(execve, library) {
  return (file, args, variables) => {
    if (file !== "/usr/bin/sandbox-exec") return execve(file, args, variables);
    // A test can add rules, to play a Mac that is more open than the profile says.
    const added = existsSync(`${machine}/added.sb`) ? readFileSync(`${machine}/added.sb`, "utf8") : "";
    const { table, argv } = require("./compile-profile.cjs").compileProfile(args.with(2, args[2] + added).slice(1));
    const path = `${machine}/profile-${process.pid}`;
    writeFileSync(path, table);
    library.func("void enter_sandbox(const char *)")(path);
    const searchPath = variables.find((variable) => variable?.startsWith("PATH="))?.slice("PATH=".length) ?? "";
    const onPath = searchPath.split(":").map((folder) => `${folder}/${argv[0]}`);
    return execve(argv[0].includes("/") ? argv[0] : onPath.find(existsSync), argv, variables);
  };
}

function darwinLibrary(library) {
  return {
    func(prototype) {
      if (ONLY_ON_LINUX.test(prototype)) throw new Error(`macOS has no ${prototype}`);
      const bound = library.func(prototype.replace(TRANSLATED, "darwin_$1("));
      return prototype.includes(" execve(") ? withSandboxExec(bound, library) : bound;
    },
  };
}

function setPlatform(value) {
  Object.defineProperty(process, "platform", { value });
}

function simulate() {
  for (const name of ["LD_PRELOAD", "NODE_OPTIONS", "SIMULATED_MACHINE", "SIMULATED_PROFILE"]) delete process.env[name];
  const load = Module._load;
  // Packages with native code must find their Linux builds.
  Module._load = (name, ...rest) => {
    const isKoffi = name.endsWith("/node_modules/koffi");
    if (!isKoffi && name !== "sharp") return load(name, ...rest);
    setPlatform("linux");
    const loaded = load(name, ...rest);
    setPlatform("darwin");
    return isKoffi ? { ...loaded, load: (path) => darwinLibrary(loaded.load(path)) } : loaded;
  };
  const resolve = Module._resolveFilename;
  Module._resolveFilename = (name, ...rest) => resolve(name.replace("ripgrep-darwin", "ripgrep-linux"), ...rest);
  setPlatform("darwin");
}

if (/\/dist\/[\w-]+\.js$/.test(process.argv[1] ?? "")) simulate();
