import { expect, test } from "vitest"
import { selectPaths } from "../../../src/merge/paths.ts"
import { includeRenamePairs } from "../../../src/merge/selection.ts"

test("selects both paths of 10,000 renames within two seconds of CPU time", () => {
  const files = Array.from({ length: 10_000 }, (_, index) => ({ path: `new/${index}`, renamedFrom: `old/${index}` }))
  const changedPaths = files.flatMap(({ path, renamedFrom }) => [path, renamedFrom])
  const startUsage = process.cpuUsage()
  const requestedPaths = includeRenamePairs({ change: { files } }, ["new"])
  const selectedPaths = selectPaths([...changedPaths, "newer/0"], requestedPaths, "changed")
  expect(process.cpuUsage(startUsage).user / 1000).toBeLessThan(2000)
  expect(selectedPaths).toEqual(changedPaths)
})
