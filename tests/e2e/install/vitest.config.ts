// These tests download the package's dependencies several times, so `npm test` excludes them.
import { defineConfig } from "vitest/config"
import base from "../../../vitest.config.ts"

export default defineConfig({
  test: {
    ...base.test,
    projects: undefined,
    include: ["tests/e2e/install/*.install.ts"],
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
})
