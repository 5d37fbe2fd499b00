import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { findSecretFiles } from "../../src/boundary/policy/secret-files.ts";
import { secretLocations } from "../../src/boundary/policy/secrets.ts";
import { DiskSnapshot } from "../../src/os/disk.ts";
import { connectAgent } from "../support/agent.ts";
import { LANDLOCK, makeWorld, put } from "../support/world.ts";

function fill(folder, files, links = {}) {
  for (const [name, content] of Object.entries(files)) put(join(folder, name), content);
  for (const [name, target] of Object.entries(links)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    symlinkSync(target, join(folder, name));
  }
}

/** What is found and exists, by its real path from the home folder: "hidden", or the text to show. */
function found(world, { gitConfigs = [], windowsUsers = [] } = {}) {
  const disk = new DiskSnapshot();
  const entries = findSecretFiles({ ...secretLocations(world.home, {}), windowsUsers }, disk, { gitConfigs })
    .map(({ path, redacted }) => [disk.realPath(path), redacted ?? "hidden"])
    .filter(([path]) => path.startsWith(world.root) && disk.entry(path).kind !== "absent");
  return Object.fromEntries(entries.map(([path, shown]) => [relative(world.home, path), shown]));
}

describe("the search", () => {
  test("hides a settings file that cannot be read whole, and leaves a clean one alone", () => {
    const world = makeWorld();
    fill(world.home, {
      ".gradle/gradle.properties": `${"# filler\n".repeat(200_000)}signingKey=PLANTED\n`,
      ".npmrc": Buffer.from("\uFEFF_auth=PLANTED", "utf16le"),
      ".m2/settings.xml": "<settings><password>PLANTED",
      ".bashrc": "alias l=ls\n",
    });
    expect(found(world)).toEqual({
      ".gradle/gradle.properties": "hidden",
      ".npmrc": "hidden",
      ".m2/settings.xml": "hidden",
    });
  });

  test("shows only a comment for a git or start-up file that cannot be read, so that their programs still run", () => {
    const world = makeWorld();
    fill(world.home, { ".gitconfig": Buffer.from("[user]\nname = Zoë\n", "latin1"), ".profile": "A_KEY='PLANTED" });
    const comment = expect.stringMatching(/^# Paddock withholds this file.*\n$/);
    expect(found(world)).toEqual({ ".gitconfig": comment, ".profile": comment });
  });

  test("follows links out of a secret folder, but not to the home folder or to programs", () => {
    const world = makeWorld();
    fill(
      world.home,
      { "dotfiles/id": "", "dotfiles/vimrc": "", "dotfiles/more/a": "", "vault/b": "", "tools/bin/python": "" },
      {
        ".ssh/work/old/id": "../../../dotfiles/id",
        ".ssh/more": "../dotfiles/more",
        "dotfiles/more/b": "../../vault/b",
        "dotfiles/more/back": "../../.ssh",
        ".ssh/home": "..",
        ".ssh/loop": "loop",
        ".ssh/python": "../tools/bin/python",
      },
    );
    expect(Object.keys(found(world)).toSorted()).toEqual([".ssh", "dotfiles/id", "dotfiles/more", "vault/b"]);
  });

  test("follows what git includes and a shell sources, and never shows a file that is hidden", () => {
    const world = makeWorld();
    fill(world.home, {
      ".gitconfig": "[include]\npath = .gitconfig.local\npath = ~/.gitconfig\npath = ~/.aws/config\n",
      ".gitconfig.local": "[github]\nuser = me\ntoken = PLANTED\n",
      ".aws/config": "[default]\nregion = north\n",
      ".zshrc": '[ -f ~/.private ] && source "$HOME/.private"\n',
      ".private": "export A_TOKEN=$(cat ~/.a-token)\n",
      ".a-token": "PLANTED",
      ".bashrc.d/keys.sh": "B_TOKEN=PLANTED\n",
    });
    expect(found(world)).toEqual({
      ".aws": "hidden",
      ".a-token": "hidden",
      ".gitconfig.local": "[github]\n\tuser = me\n",
      ".private": "export WITHHELD_A_TOKEN=''\n",
      ".bashrc.d/keys.sh": "WITHHELD_B_TOKEN=''\n",
    });
  });

  test("covers each home folder of Windows", () => {
    const world = makeWorld();
    fill(world.outside, {
      "Me/.ssh/id": "",
      "Me/AppData/Roaming/tool/login": "",
      "Me/.npmrc": "fund=false\r\n_auth=PLANTED\r\n",
      "Me/Documents/notes": "",
      "Other/.aws/credentials": "",
      "desktop.ini": "",
    });
    expect(found(world, { windowsUsers: [world.outside] })).toEqual({
      "../outside/Me/.ssh": "hidden",
      "../outside/Me/AppData": "hidden",
      "../outside/Me/.npmrc": "fund=false\r\n",
      "../outside/Other/.aws": "hidden",
    });
  });
});

describe("in the sandbox", () => {
  test("no planted secret can be read, while git and a login shell work", async () => {
    const world = makeWorld();
    world.commitAll();
    world.git("remote", "add", "origin", "https://me:PLANTED@a.example/a.git");
    world.git("config", "http.https://a.example/.extraheader", "AUTHORIZATION: basic PLANTED");
    world.git("config", "--global", "sendemail.smtpPass", "PLANTED");
    const files = {
      "dotfiles/id": "PLANTED",
      ".codex/shell_snapshots/1.sh": "PLANTED",
      ".claude/shell-snapshots/1.sh": "PLANTED",
      ".gradle/gradle.properties": "signingKey=a\\\n  PLANTED\n",
      ".m2/settings.xml": "<settings><password><![CDATA[PLANTED]]></password></settings>",
      ".yarnrc.yml": "npmAuthToken: >\n  PLANTED\n",
      ".profile": "export OPENAI_API_KEY=PLANTED\nexport GREETING=hello\n",
    };
    fill(world.home, files, { ".ssh/id": "../dotfiles/id" });
    const search = "grep -rls PLANTED ~ . | wc -l";
    expect((await world.host(search)).stdout).toBe("9\n");

    const agent = await connectAgent(world, undefined, { env: { SSHPASS: "PLANTED" } });
    const script = `${search}; env | grep -c PLANTED; git remote get-url origin; git config user.name; sh -c '. ~/.profile; echo $GREETING'`;
    expect(await agent.sh(script)).toMatchObject({
      stdout: "0\n0\nhttps://a.example/a.git\nTest\nhello\n",
      stderr: "",
    });
    expect(await agent.text("read_file", { path: ".git/config" })).toContain('url = "https://a.example/a.git"');
    expect((await agent.call("read_file", { path: "~/dotfiles/id" })).error.code).toBe("denied_by_policy");
  });

  test("without mounts, git gets copies of its settings and of what they include", async () => {
    const world = makeWorld();
    fill(world.home, {
      ".gitconfig": "[include]\n  path = .git-private\n  path = .git-plain\n",
      ".git-private": "[github]\n  user = me\n  token = PLANTED\n",
      ".git-plain": "[user]\n  name = Plain\n",
    });
    const script = "git config github.user; git config user.name; git config github.token; cat ~/.git-private";
    expect((await world.host(script)).stdout).toContain("me\nPlain\nPLANTED\n");
    const agent = await connectAgent(world, ["--root", world.project, ...LANDLOCK]);
    expect((await agent.sh(script)).stdout).toBe("me\nPlain\n");
  });
});
