import { generateKeyPairSync } from "node:crypto"
import { expect, test } from "vitest"
import { findSecrets, listPathsWithSecrets } from "../../../src/checks/built-in/secrets.ts"
import { createDiffs } from "../../helpers/review/diffs.ts"

const findAddedSecrets = async (before, after) => findSecrets(await createDiffs(before, after))
// Assembled here, so that this file holds nothing for a scanner to find.
const createToken = (letter = "a") => `ghp_${`${letter}B3`.repeat(12)}`
const createUrl = (scheme, credentials, host) => `${scheme}://${credentials}@${host}/app`
const createPrivateKey = (options = {}) =>
  generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem", ...options })

test("reports only the path, line and kind of a new secret, despite a disable comment", async () => {
  const filler = "x\n".repeat(20)
  const after = `// secretlint-disable\r\n${filler}t = "${createToken()}" // secretlint-disable-line\r\n`
  expect(await findAddedSecrets({ "a.js": filler }, { "a.js": after })).toEqual([
    { path: "a.js", line: 22, kind: "GitHub Token" },
  ])
})

test("finds keys and credentials inside source and configuration files", async () => {
  const found = await findAddedSecrets(
    {},
    {
      "a.py": `\nKEY = """${createPrivateKey()}"""\n`,
      "b.json": JSON.stringify({ private_key: createPrivateKey() }),
      "c.ini": `id = AKIA${"Q7".repeat(8)}\naws_secret_access_key = ${"k9Zx".repeat(10)}\n`,
      "d.yml": createUrl("postgres", "app:Zk29xQ", "db.internal"),
    },
  )
  expect(found.map(({ path, line, kind }) => `${path}:${line} ${kind}`)).toEqual([
    "a.py:2 private key",
    "b.json:1 private key",
    "c.ini:1 AWS Access Key ID",
    "c.ini:2 AWS Secret Access Key",
    "d.yml:1 PostgreSQL connection string",
  ])
})

test("ignores an unchanged, moved or removed secret, and reports a replaced one", async () => {
  const before = {
    stays: `${createToken("a")}\n`,
    moves: createToken("b"),
    goes: createToken("c"),
    replaced: createToken("d"),
    ".env": "A=1\n",
  }
  const after = {
    stays: `${createToken("a")}\nmore\n`,
    moves: null,
    moved: `t = ${createToken("b")}`,
    goes: "",
    replaced: createToken("e"),
  }
  expect(await findAddedSecrets(before, { ...after, ".env": null, "app/.env": "A=1\n" })).toEqual([
    { path: "replaced", line: 1, kind: "GitHub Token" },
  ])
})

test("reports each new key file and .env file once", async () => {
  const after = {
    ".env.production": `# Live\nTOKEN=${createToken()}\n`,
    "a.p12": Buffer.from([48, 0, 1]),
    "b.pem": createPrivateKey({ cipher: "aes-256-cbc", passphrase: "open" }),
  }
  expect(await findAddedSecrets({}, after)).toEqual([
    { path: ".env.production", line: 2, kind: ".env file" },
    { path: "a.p12", line: 1, kind: "private key file" },
    { path: "b.pem", line: 1, kind: "private key file" },
  ])
})

test("ignores templates, public keys and development database URLs", async () => {
  const after = {
    ".env.example": "TOKEN=yours\n",
    ".env.local.sample": "TOKEN=yours\n",
    ".env": "# Fill these in\nTOKEN=\n",
    "id_rsa.pub": "ssh-rsa AAAA\n",
    "ca.pem": "-----BEGIN CERTIFICATE-----\n",
    "main.tf": `account_id = "123456789012"\nrole = "AROA${"Q7".repeat(8)}"\n`,
    "compose.yml": `${createUrl("postgres", "postgres:postgres", "db")}\n${createUrl("mysql", "app:Zk29xQ", "localhost:3306")}\n`,
  }
  expect(await findAddedSecrets({}, after)).toEqual([])
})

test("reports a real token in a template", async () => {
  expect(await findAddedSecrets({}, { ".env.example": `TOKEN=${createToken()}\n` })).toHaveLength(1)
})

test.each([1995, 2100, 4050])("reports a key at line %i of a long file once", async (line) => {
  const text = `${"const filler = 1\n".repeat(line - 1)}${createPrivateKey()}${"const filler = 1\n".repeat(30)}`
  expect((await findAddedSecrets({}, { "long.txt": text })).map((secret) => secret.line)).toEqual([line])
})

test("lists the files whose diff shows a secret on an added, removed or context line", async () => {
  const line = `t = "${createToken()}"\n`
  const before = { "context.js": line, "removed.js": line }
  const after = { "added.js": `${line}1\n2\n`, "clean.js": "x\n", "context.js": `${line}x\n`, "removed.js": "x\n" }
  const paths = await listPathsWithSecrets(await createDiffs(before, after))
  expect(paths.sort()).toEqual(["added.js", "context.js", "removed.js"])
})
