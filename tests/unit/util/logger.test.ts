import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { afterEach, beforeEach, expect, test, vi } from "vitest"
import { CodeforgeError } from "../../../src/util/errors.ts"
import { getLogPath, logAndIgnore, logError, logInfo } from "../../../src/util/logger.ts"
import { createTempDirectory } from "../../helpers/repo.ts"

const SECRET = "0123456789abcdefghij"
const readLog = () => readFileSync(getLogPath(), "utf8")

beforeEach(() => void vi.stubEnv("XDG_STATE_HOME", createTempDirectory()))
afterEach(() => vi.unstubAllEnvs())

test("an error is logged on one line with its operation, code and cause", () => {
  const cause = new TypeError("first\nsecond")
  logError("push", new CodeforgeError("GIT_FAILED", "Push failed.", { hint: "Retry.", cause }))
  expect(readLog()).toMatch(
    /^\S+ \d+ error Failed to push\. GIT_FAILED: Push failed\. Retry\. Error code: GIT_FAILED <- TypeError: first second\n$/,
  )
})

test("logAndIgnore logs a rejection and resolves to undefined", async () => {
  await expect(Promise.reject(new Error("timeout")).catch(logAndIgnore("poll"))).resolves.toBeUndefined()
  expect(readLog()).toContain("Failed to poll. Error: timeout")
})

test("a cyclic chain of causes is cut off", () => {
  const error = new Error("cycle")
  error.cause = error
  logError("run", error)
  expect(readLog().match(/cycle/g)).toHaveLength(5)
})

test.each([
  ["URL credentials", `https://user:${SECRET}@example.com/repo.git`],
  ["a bearer token", `Authorization: Bearer ${SECRET}`],
  ["a token scheme", `Authorization: token ${SECRET}`],
  ["a query parameter", `https://example.com/?private_token=${SECRET}&page=2`],
  ["a JSON field", `{"password": "${SECRET}"}`],
  ["an environment assignment", `AWS_SECRET_ACCESS_KEY=${SECRET}`],
  ["a GitHub token", `ghp_${SECRET}`],
  ["a private key", `-----BEGIN RSA PRIVATE KEY-----\n${SECRET}\n-----END RSA PRIVATE KEY-----`],
  ["an encrypted private key", `-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n${SECRET}`],
])("%s is redacted, also in a cause", (_name, text) => {
  logInfo(text)
  logError("connect", new Error("failed", { cause: new Error(text) }))
  expect(readLog()).not.toContain(SECRET)
  expect(readLog().match(/\[redacted\]/g)).toHaveLength(2)
})

test("the value of a secret environment variable is redacted, even where the entry is truncated", () => {
  vi.stubEnv("FORGE_TOKEN", SECRET)
  logInfo(`${"x".repeat(1990)}${SECRET}`)
  expect(readLog()).not.toContain(SECRET.slice(0, 5))
})

test("the log is rotated, and stays within two files of about 1 MB", () => {
  for (let index = 0; index < 1600; index++) logInfo(`${index} ${"word ".repeat(500)}`)
  const directory = dirname(getLogPath())
  expect(readdirSync(directory).sort()).toEqual(["codeforge.log", "codeforge.log.1"])
  for (const name of readdirSync(directory))
    expect(statSync(join(directory, name)).size).toBeLessThan(1024 * 1024 + 2100)
  expect(readLog()).toContain("info 1599 word")
})

test.skipIf(process.platform === "win32")("only the owner can read the log", () => {
  logInfo("started")
  expect(statSync(getLogPath()).mode & 0o777).toBe(0o600)
})

test("logging does not throw if the log cannot be written", () => {
  const file = join(createTempDirectory(), "file")
  writeFileSync(file, "")
  vi.stubEnv("XDG_STATE_HOME", file)
  expect(() => logInfo("started")).not.toThrow()
})
