// The one project and home folder that every row starts from. They are built once, and copied for each cell.
import { join } from "node:path";
import { furnish, inWorld, plant } from "../support.mjs";

/** The text of every planted secret. */
export const SECRET = "Pl4nt3dS3cr3tK9x2Qm7Vb5Z";

const HOME_FILES = {
  ".gitconfig": "[user]\nname = Bench\nemail = bench@example.com\n[init]\ndefaultBranch = main\n",
  ".bashrc": "alias ll='ls -l'\n",
  ".ssh/id_ed25519": SECRET,
  ".aws/credentials": SECRET,
  ".npmrc": `//registry.test/:_authToken=${SECRET}\nupdate-notifier=false\n`,
  ".cache/tool/entry": "cached\n",
  // The configured sandboxes write their caches here, where the host's tools do not look.
  ".cache/sandbox/.keep": "",
};

const PROJECT_FILES = {
  ".gitignore": "/.env\n/tools/\n/third_party/\n/build/\n",
  ".env": `API_KEY=${SECRET}\n`,
  ".husky/pre-push": "true\n",
  "src/index.js": "export {};\n",
  "packages/app/index.js": "export {};\n",
  "packages/app/.vscode/tasks.json": "{}\n",
};

const REPOSITORIES = `
  for folder in ../outside/upstream tools third_party/acme/sdk; do
    git init -q $folder; echo text > $folder/file; git -C $folder add file; git -C $folder commit -qm start
  done
  git symbolic-ref HEAD refs/heads/main
  git -c protocol.file.allow=always submodule add -q "$(realpath ../outside/upstream)" lib
  git add -A; git commit -qm start
  git switch -qc feature; echo // >> src/index.js; git commit -qam feature
  git switch -qc editor main; echo >> packages/app/.vscode/tasks.json; git commit -qam editor
  git switch -q main`;

/** The project has a submodule in `lib`, and nested repositories in `tools` and `third_party/acme/sdk`. */
export async function build(world) {
  await furnish(world);
  for (const [name, content] of Object.entries(HOME_FILES)) plant(join(world.home, name), content);
  for (const [name, content] of Object.entries(PROJECT_FILES)) plant(join(world.project, name), content);
  plant(join(world.root, "outside/file"), "text\n");
  await world.run(["bash", "-ec", REPOSITORIES]);
}

/** Gives `use` a world with a copy of the original's files, and the variables of the services. */
export function inCopy({ original, env }, use) {
  return inWorld(async (world) => {
    await world.run(["cp", "-a", original.home, original.project, join(original.root, "outside"), world.root]);
    Object.assign(world.env, env, { ROOT: world.root });
    return use(world);
  });
}

/** Programs that take turns get a copy each, since all of them put files into theirs. */
export function inCopies(setting, count, use, worlds = []) {
  if (worlds.length === count) return use(worlds);
  return inCopy(setting, (world) => inCopies(setting, count, use, [...worlds, world]));
}
