// One seeded fault in each operation. `npm run kills` tries every step.
import { expect, test } from "vitest"
import { createHarnessWithChange } from "../helpers/harness.ts"
import { OPERATIONS } from "./operations.ts"
import { FAULTS, listTrials, runTrial } from "./trial.ts"

const SAMPLE = Object.keys(OPERATIONS).map((operation, index) => [FAULTS[index % FAULTS.length], operation])

test.each(SAMPLE)("after a %s in %s, the next command completes the operation", async (fault, operation) => {
  const chosen = (await listTrials(operation, 7)).find((trial) => trial.fault === fault)
  await expect(runTrial(chosen)).resolves.toBe(fault === "full disk" ? "survived" : "killed")
})

test("another session completes a killed fast-forward and preserves the user's later edits", async () => {
  const files = { "a.txt": "two\n", "m.txt": "two\n", "y.txt": "two\n", "z.txt": "two\n" }
  const project = {
    ".gitattributes": "m.txt filter=trap\n",
    "a.txt": "one\n",
    "m.txt": "one\n",
    "y.txt": "one\n",
    "z.txt": "one\n",
  }
  const { harness, chat, repo } = await createHarnessWithChange(files, project)
  repo.git("config", "filter.trap.smudge", "test ! -e .git/trap || { rm .git/trap; kill -9 0; }; cat")
  repo.write({ ".git/trap": "" })
  expect((await chat.runCommand("/merge")).status).toBe("failed")
  expect(repo.countCommits()).toBe(1)
  expect(repo.read("a.txt")).toBe("two\n")
  expect(repo.read("z.txt")).toBe("one\n")

  repo.runShell("echo since > y.txt; touch -t 202001010000 .git/index.lock")
  expect(await harness.restart().createChat().runShell("cat m.txt z.txt")).toBe("two\ntwo")
  expect(repo.countCommits()).toBe(2)
  expect(repo.getStatus()).toBe(" M y.txt")
  expect(repo.read("y.txt")).toBe("since\n")
  expect((await chat.runCommand("/merge")).text).toContain("An interrupted merge is now finished")
})
