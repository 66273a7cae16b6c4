import { expect, test } from "vitest"
import { CodeforgeError, formatError, formatMessage } from "../../../src/util/errors.ts"

const createLines = (prefix) => Array.from({ length: 500 }, (_, index) => `${prefix} ${index + 1}`)

test("keeps the start and the end of each long output", () => {
  const message = formatMessage("Failed.", [createLines("hook").join("\n"), createLines("setup").join("\n")], "Retry.")
  expect(message).toMatch(/^Failed.\n {2}hook 1\n.*… 420 more …\n.*hook 500\n {2}setup 1\n.*setup 500\nRetry.$/s)
  expect(message).not.toContain("hook 250")
})

test("keeps the start and the end of a long list", () => {
  expect(formatMessage("Files:", createLines("file"))).toMatch(/file 20\n {2}… 460 more …\n {2}file 481\n.*file 500$/s)
})

test("ends every error's message with its code", () => {
  const error = new CodeforgeError("NO_VERDICT", "Failed.", { hint: "Retry.", details: ["timeout"] })
  expect(error.message).toBe("Failed.\n  timeout\nRetry.\nError code: NO_VERDICT")
  expect(formatError(new Error("ENOSPC"))).toMatch(/\nError code: DISK_FULL$/)
})
