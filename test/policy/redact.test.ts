import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { redact } from "../../src/boundary/policy/redact/index.ts";
import { SEEDED } from "../support/world.ts";

const lines = (...all) => `${all.join("\n")}\n`;

/** For each format: a file of everyday settings, and ways to add a secret, which stands where § does. */
const FILES = {
  npm: {
    plain: lines(
      "; mine",
      "@acme:registry=https://r.example/",
      "save-exact=true",
      "prefix=~/.npm-global",
      'registry "https://y.example"',
    ),
    secrets: [
      "//r.example/:_authToken=§",
      "_auth = §==",
      '"//r.example/:_password" "§"',
      "; //r.example/:_authToken=§",
      "fund=false # token §",
      "https-proxy=http://me:§@proxy.example:3128",
      "never-heard-of=§",
      'key="-----BEGIN PRIVATE KEY-----\n§\n§=\n-----END PRIVATE KEY-----"',
    ],
  },
  pip: {
    plain: lines(
      "[global]",
      "index-url = https://r.example/simple",
      "trusted-host =",
      "    a.example",
      "    b.example",
    ),
    secrets: [
      "extra-index-url =\n    https://a.example\n    https://me:§@r.example/simple",
      "extra-index-url = https://r.example/simple?token=§",
      "password:\n\n  §",
    ],
  },
  gradle: {
    plain: lines(
      "org.gradle.jvmargs=-Xmx2g \\",
      "  -Dfile.encoding=UTF-8",
      "systemProp.https.proxyHost=proxy.example",
      "android.useAndroidX=true",
    ),
    secrets: [
      "signingKey=§",
      "signingKey=first\\\n  §\\\n  org.gradle.x=§",
      "ossrh §",
      "gpr.key : §",
      "pass\\\n  word=§",
      "systemProp.https.proxyPassword=§",
      "kotlin.daemon.jvmargs=-Dhttp.proxyPassword=\\\n  §",
      "#password=§",
    ],
  },
  git: {
    plain: lines(
      "# Mine.",
      "[user]",
      "\tname = A B",
      "\tsigningKey = ABCD1234",
      '[url "git@a.example:"]',
      "\tinsteadOf = https://a.example/",
    ),
    secrets: [
      "[sendemail]\n\tsmtpPass = §",
      "[sendemail] smtppass = first\\\n§",
      '[imap]\n\tpass = "a;b \\" §"',
      "[user]\n\tpassword = §",
      "[acme]\n\tlogin = §",
      '[http "https://a.example/"]\n\textraHeader = X-Custom: §',
      '[url "https://§@a.example/"]\n\tinsteadOf = https://a.example/',
      "[credential]\n\thelper = \"!f() { printf 'password=%s' §; }; f\"",
      '[alias]\n\tpr = "!GH_TOKEN=§ gh pr list"',
      "[core]\n\teditor = vi ; old token §",
    ],
  },
  "git-repository": {
    plain: lines(
      "[core]",
      "\tbare",
      '[branch "token"]',
      "\tremote = origin",
      "[acme]",
      "\tflavour = mint",
      '[remote "b"]',
      "\turl = https://me@bitbucket.org/a/b",
    ),
    secrets: [
      '[remote "origin"]\n\turl = https://x-access-token:§@a.example/a.git',
      '[remote "origin"]\n\tpushurl = "https://§@a.example/a.git"',
      '[http "https://a.example/"]\n\textraheader = AUTHORIZATION: basic §',
      "[transcrypt]\n\tpassword = §",
    ],
  },
  yarn: {
    plain: lines("nodeLinker: node-modules", "npmScopes:", "  acme:", '    npmRegistryServer: "https://r.example"'),
    secrets: [
      "    npmAuthToken: >-\n      §",
      "npmAuthToken:\n  §",
      'npmAuthIdent: "me:\n  §"',
      "npmAuthToken: |\n\n  a: §\n  §",
      'npmRegistries:\n  "//r.example":\n    npmAuthToken: §',
      "npmRegistries: { //r.example: { npmAuthToken: § } }",
      "plugins:\n  - path: a.js\n    token: §",
    ],
  },
  conda: {
    plain: lines("channels:", "- conda-forge", "- defaults", "auto_activate_base: false"),
    secrets: [
      "default_channels:\n  - https://conda.anaconda.org/t/§/acme",
      "proxy_servers:\n  http: http://me:§@proxy.example",
    ],
  },
  bundler: {
    plain: lines("---", 'BUNDLE_PATH: "vendor/bundle"', 'BUNDLE_MIRROR__HTTPS://A__EXAMPLE/: "https://m.example"'),
    secrets: ['BUNDLE_GEMS__EXAMPLE__COM: "me:§"', 'BUNDLE_HTTPS://GEMS__EXAMPLE/: "me:\n  §"'],
  },
  cargo: {
    plain: lines(
      "[build]",
      'rustflags = ["-C", "target-cpu=native"]',
      "[registries.acme]",
      'index = "sparse+https://r.example/"',
    ),
    secrets: [
      'token = "§"',
      "token = '''\n§\n[build]\n'''",
      '[env]\nAPI_KEY = { value = "§" }',
      '[registry]\n"token" = """\\\n §"""',
    ],
  },
  bun: {
    plain: lines("[install.scopes]", 'a = { url = "https://r.example/" }'),
    secrets: ["b = { url = 'https://r.example/', token = '§' }", 'b = "https://me:§@r.example/"', 'b.password = "§"'],
  },
  uv: {
    plain: lines("[[index]]", 'name = "acme"', 'url = "https://r.example/simple"'),
    secrets: ['[pip]\nextra-index-url = [\n  "https://me:§@r.example", # token §\n]'],
  },
};

describe.each(Object.entries(FILES))("%s", (format, { plain, secrets }) => {
  test("a file of everyday settings is shown as it is, however it was saved", () => {
    for (const text of [plain, plain.replaceAll("\n", "\r\n"), `\uFEFF${plain}`, plain.trimEnd(), ""])
      expect(redact(format, text).text).toBe(text);
  });

  test.each(secrets)("%j is withheld, and the settings stay", (form) => {
    const settings = plain.replace(/^[#;].*|^---/, "").split(/[\s\\]+/);
    const property = fc.property(
      fc.stringMatching(/^Z[a-z]\w{6,40}$/),
      fc.constantFrom("\n", "\r\n"),
      (secret, ending) => {
        const { text } = redact(format, `${plain}${form.replaceAll("§", secret)}\n`.replaceAll("\n", ending));
        expect(text).not.toContain(secret);
        for (const word of settings) expect(text).toContain(word);
      },
    );
    fc.assert(property, { ...SEEDED, numRuns: 20 });
  });
});

test("git reads the same settings from a redacted file", () => {
  const everyday = String.raw`[user]
  name = "Zoë \"Z\" B" # me
  email = z@example.com
[alias]
  token = "!f() { git log --format='%h;%s' \"$@\" | sort --key=2; }; f"
  long = log \
    --oneline
[core] hooksPath = ~/.hooks
[includeIf "gitdir:~/work/"]
  path = work.inc
[filter "lfs"]
  process = git-lfs filter-process
  required
[safe]
  directory = *
[credential "https://a.example"]
  helper =
  helper = !/usr/bin/gh auth git-credential
[gpg "ssh"]
  allowedSignersFile = ~/.signers
`;
  const listed = (input) => execFileSync("git", ["config", "--file", "-", "--list"], { input, encoding: "utf8" });
  const expected = listed(everyday);
  expect(expected.split("\n")).toHaveLength(13);
  const { text, includes } = redact("git", `${everyday}[sendemail]\n  smtpPass = PLANTED\n`);
  expect([listed(text), includes]).toEqual([expected, ["work.inc"]]);
});

test("redacted YAML leaves no empty mapping behind", () => {
  const { text } = redact("yarn", "npmScopes:\n  a:\n    npmAuthToken: >\n      PLANTED\nnodeLinker: pnp\n");
  expect(parseYaml(text)).toEqual({ nodeLinker: "pnp" });
});

describe("Maven", () => {
  const mirror = "<mirror><id>m</id><url><![CDATA[https://m.example/]]></url><mirrorOf>*</mirrorOf></mirror>";
  const settings = (more) =>
    `<?xml version="1.0"?>\n<!-- Mine. -->\n<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">\n<mirrors>${mirror}</mirrors>${more}</settings>\n`;
  const server = (content) => `<servers><server><id>m</id>${content}</server></servers>`;

  test("a file with only a mirror is shown as it is", () =>
    expect(redact("maven", settings("")).text).toBe(settings("")));

  test.each([
    server("<password><![CDATA[a</password>PLANTED]]></password>"),
    server("<password >\nPLANTED<!-- -->PLANTED</password>"),
    server("<configuration><httpHeaders><property><value>PLANTED</value></property></httpHeaders></configuration>"),
    server('<configuration token="PLANTED"/>'),
    "<!-- <password>PLANTED</password> -->",
    "<profiles><profile><properties><sonar.login>PLANTED</sonar.login></properties></profile></profiles>",
  ])("%j is withheld, and the mirror stays", (more) => {
    const { text } = redact("maven", settings(more));
    expect(text).not.toContain("PLANTED");
    expect(text.replaceAll("\n", "")).toContain(mirror);
  });
});

describe("a start-up file", () => {
  const run = (script, env = {}) =>
    execFileSync("bash", ["--norc", "-c", script], { encoding: "utf8", env: { PATH: process.env.PATH, ...env } });

  test.each([
    "export API_KEY=PLANTED",
    "export A=1 API_KEY='PLANTED \"x' B=2 # it's mine",
    'if true; then\n  API_KEY="a\nPLANTED"\nfi; export API_KEY',
    "true && export API_KEY=$(echo ')' PLANTED); true",
    "(export API_KEY=PLANTED)",
    "declare -x API_KEY=a\\ PLANTED",
    'export "API_KEY=a PLANTED"',
    ': "${API_KEY:=PLANTED}"',
    "# export API_KEY=it's PLANTED",
    "alias deploy='API_KEY=PLANTED ./deploy'",
    'x="$(API_KEY=PLANTED true)"',
    "export DATABASE_URL=postgres://me:PLANTED@db/app",
    "alias api='curl -H \"Authorization: Bearer PLANTED\" -u me:PLANTED'",
  ])("still runs without the secret of %j", (line) => {
    const script = `export EDITOR=vi\n${line}\necho "$EDITOR $(printenv API_KEY || echo unset)"\n`;
    const { text } = redact("shell", script);
    expect(text).not.toContain("PLANTED");
    expect([run(text), run(text, { API_KEY: "passed" })]).toEqual(["vi unset\n", "vi passed\n"]);
  });

  test.each([
    ["set -gx API_KEY a PLANTED; echo", "set -gx WITHHELD_API_KEY ''; echo"],
    ["setenv API_KEY 'PLANTED'", "setenv WITHHELD_API_KEY ''"],
    ["SETUVAR --export API_KEY:PLANTED", "SETUVAR --export WITHHELD_API_KEY:''"],
  ])("of another shell loses the secret of %j", (line, expected) => expect(redact("shell", line).text).toBe(expected));

  test("with no secret is shown as it is", () => {
    const script = lines(
      "export PATH=$HOME/bin:$PATH GPG_TTY=$(tty) PASSWORD_STORE_DIR=~/.pass",
      'pick() { local key=$(head -1 "$1") token="$2"; case $1 in --token=*) sort --key=2 ;; esac; }',
      "alias up='docker run -u 1000:1000 app'",
      "bindkey '^R' history-search # don't",
    );
    expect(redact("shell", script).text).toBe(script);
  });
});

test.each([
  ["git", '[user]\n\tname = "open\n'],
  ["maven", '<!DOCTYPE s [<!ENTITY p "PLANTED">]><settings/>'],
  ["maven", "<a>".repeat(100_000)],
  ["cargo", 'token = "open\n'],
  ["yarn", "{ npmAuthToken: PLANTED }"],
  ["pip", "PLANTED"],
  ["shell", "export API_KEY='open\n"],
  ["npm", Buffer.from("_auth=PLANTED", "utf16le").toString()],
  ["gradle", Buffer.from("mot-de-passé=PLANTED", "latin1").toString()],
])("a %s file that is not understood gives nothing (%#)", (format, text) =>
  expect(redact(format, text)).toBeUndefined(),
);
