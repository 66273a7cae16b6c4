import { defineConfig } from "vitest/config"

/** These replace modules with `vi.mock`, so they need a module graph of their own. */
const MOCKING_TESTS = ["tests/unit/util/process.test.ts", "tests/unit/plugins/server.test.ts"]
const SLOW_TESTS = ["tests/integration/**/*.slow.test.ts"]

export default defineConfig({
  test: {
    setupFiles: ["tests/helpers/environment.ts"],
    maxWorkers: "100%",
    // Forking git is cheaper from a small heap, and no test runs long enough to repay the optimizing compiler.
    execArgv: ["--max-semi-space-size=2", "--no-opt"],
    testTimeout: 240_000,
    hookTimeout: 240_000,
    projects: [
      {
        name: "quick",
        include: ["tests/{unit,integration}/**/*.test.ts"],
        exclude: [...MOCKING_TESTS, ...SLOW_TESTS],
        isolate: false,
      },
      { name: "mocking", include: MOCKING_TESTS },
      { name: "slow", include: SLOW_TESTS, isolate: false },
      { name: "e2e", include: ["tests/{e2e,faults}/**/*.test.ts"] },
    ].map((test) => ({ extends: true, test })),
  },
})
