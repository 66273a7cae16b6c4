import { expect, test } from "vitest"
import { assertSupportedOpencode } from "../../../src/util/opencode-version.ts"

test.each(["1.2.30", "1.19.4", "2.0.0", "2.2.4-beta.1"])("rejects opencode %s", (version) => {
  expect(() => assertSupportedOpencode(version)).toThrow(expect.objectContaining({ code: "OPENCODE_TOO_OLD" }))
})

test.each(["1.19.5", "1.19.10", "1.100.0", "2.2.5", "2.10.0", "0.0.0-dev", "local"])(
  "accepts opencode %s",
  (version) => {
    expect(() => assertSupportedOpencode(version)).not.toThrow()
  },
)
