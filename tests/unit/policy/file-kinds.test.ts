import { expect, test } from "vitest"
import { isCredential, isDocumentation } from "../../../src/policy/file-kinds.ts"

const CREDENTIAL_PATHS = [".env", "app/.ENV.local", ".envrc", "tls/server.key", "id_ed25519", ".npmrc", ".aws/config"]
const DOCUMENTATION_PATHS = ["README.md", "CHANGELOG", "docs/a/b.rst", "docs/flow.png"]
const OTHER_PATHS = [
  "src/env.ts",
  "id_rsa.pub",
  "docs/conf.py",
  "docs/requirements.txt",
  "review-profiles/code.md",
  "pkg/AGENTS.md",
]
const ALL_PATHS = [...CREDENTIAL_PATHS, ...DOCUMENTATION_PATHS, ...OTHER_PATHS]

test("isCredential accepts key and environment files, but not source code or public keys", () => {
  expect(ALL_PATHS.filter(isCredential)).toEqual(CREDENTIAL_PATHS)
})

test("isDocumentation accepts prose and its images, but not code or agent instructions", () => {
  expect(ALL_PATHS.filter(isDocumentation)).toEqual(DOCUMENTATION_PATHS)
})
