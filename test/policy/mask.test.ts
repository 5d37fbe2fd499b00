import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { maskEnvFile } from "../../src/boundary/policy/redact/env.ts";
import { SEEDED } from "../support/world.ts";

const mask = (text, isSample = false) => maskEnvFile(text, isSample)?.replaceAll("masked-by-paddock", "M");

test("what is known to be harmless keeps its bytes", () => {
  const lines = [
    "\uFEFF# The web server (see https://example.com/docs/set-up).",
    "# ---- Database ----",
    "export PORT=3000 # the usual one",
    "APP_NAME='My App'",
    "AUTH_ENABLED=true",
    "API_KEY=",
    "DB_PASSWORD=${POSTGRES_PASSWORD}",
    "S3_REGION = us-east-1",
    "MODEL=gpt-4o-mini",
    "DB_HOST=db1.c9akciq32.eu-west-1.rds.amazonaws.com",
    "LISTEN=0.0.0.0:8080",
    "ORIGINS=http://localhost:3000,https://app.example.com",
    'DATABASE_URL="postgres://app@${DB_HOST}:5432/app_dev?sslmode=require"',
    "MAIL_FROM=hello@example.com",
    "UPLOADS=./var/uploads",
    "# LOG_LEVEL=debug",
    "use flake",
    "",
  ];
  expect(lines.filter((line) => mask(line) !== line)).toEqual([]);
  expect(mask(lines.join("\r\n"))).toBe(lines.join("\r\n"));

  const sample = "# Get a key first.\nAPI_KEY=your-key-here\nSECRET=changeme\nDB=postgres://user:password@db/app\n";
  expect(mask(sample, true)).toBe(sample);
  expect(mask(sample)).toBe("# M\nAPI_KEY=M\nSECRET=M\nDB=postgres://user:M@db/app\n");
});

test.each([
  ["\uFEFFPASSWORD=swordfish\r\n\r\nexport PIN = 1234 # was 4321\r\n", "PASSWORD=M\n\nexport PIN=M\n"],
  ["A=x9Kq2LmZ7p\nB='a#b' # c\nC=`x9Kq2LmZ7p`\nD=admin:swordfish", "A=M\nB='M'\nC=\"M\"\nD=M"],
  ["PORT=1 # password swordfish\n# TOKEN=swordfish\n# old password:\n# swordfish", "PORT=1\n# TOKEN=M\n# M"],
  ['PEM="-----BEGIN KEY-----\nword=word\n-----END KEY-----"\nA=1', 'PEM="M"\nA=1'],
  ["PEM=-----BEGIN KEY-----\nword=\n-----END KEY-----\nA=1", "PEM=M\nA=1"],
  ['# PEM="one\n# word=word\n# end"\nA=1', '# PEM="M"\nA=1'],
  ["A=one\\\nword=word\nB=1\nC='open\nword=word", "A=M\nB=1\nC='M'"],
  ['JSON="{"a":"swordfish"}"\nswordfish\nQz9Xk2Lp=\nA=1', 'JSON="M"\n# M\nA=1'],
  ["A=redis://:p@ss/w#rd@cache:6379/0", "A=redis://:M@cache:6379/0"],
  [
    "A=https://swordfish@example.com/hook/x9Kq2LmZ7p?token=word&page=2",
    "A=https://M@example.com/hook/M?token=M&page=2",
  ],
  ["DB_DSN=mysql://app:a,b@db/app\nA=Server=db;Password=word", "DB_DSN=mysql://app:M@db/app\nA=M"],
  ["A=jdbc:sqlserver://db;password=word\nB=sk_live_abcdefghijkl\nSALT=word", "A=M\nB=M\nSALT=M"],
  ["API_KEY2=word\nappSalt=word\nPASSWORD= #word", "API_KEY2=M\nappSalt=M\nPASSWORD="],
  ["A\0=\0", undefined],
  ["A=\uFFFD", undefined],
])("%j is masked", (text, expected) => expect(mask(text)).toBe(expected));

test("a token is gone wherever it stands, and a shell loads what is left", () => {
  const token = fc.stringMatching(/^[A-Za-z\d]{12,30}$/).map((rest) => `q7Z${rest}`);
  const forms = ["A=%", "export A='%'", 'A="x\n%\ny"', "# A=%", "# see %", "A=1 # %", "%", "%=", "A=x://u:%@h/%?a=%"];
  const files = fc.sample(
    fc.tuple(token, fc.array(fc.constantFrom(...forms, "B=plain", "")), fc.constantFrom("\n", "\r\n")),
    { ...SEEDED, numRuns: 300 },
  );
  const shown = files.map(([secret, lines, end]) =>
    maskEnvFile([...lines, "KEY=%"].join(end).replaceAll("%", secret), false),
  );
  expect(shown.filter((text) => text.includes("q7Z"))).toEqual([]);
  const input = `set -ae\n${shown.join("\n")}\necho $KEY`;
  expect(spawnSync("sh", { input, encoding: "utf8" })).toMatchObject({ stdout: "masked-by-paddock\n", stderr: "" });
});
