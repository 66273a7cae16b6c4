import { expect, test } from "vitest"
import { useHost } from "../helpers/hosts/use-host.ts"

const { createSessionWithChange } = useHost({ generation: 1 })

test("a change started on opencode 1 can be continued and merged on opencode 2", async () => {
  const { harness, repo, session } = await createSessionWithChange()
  await harness.restart({ generation: 2 })
  // opencode 2 imports the old sessions, under their old ids, in the background.
  await expect.poll(() => session.readTranscript(), { timeout: 20_000 }).toContain("Done.")

  const [output] = await session.runTurn(harness.tools.shell("cat notes.txt | tee copy.txt"))
  expect(output).toBe("first draft\n")
  expect(repo.getStatus()).toBe("")
  await session.runCommand("/merge")
  expect(repo.listChangedFiles()).toEqual(["copy.txt", "notes.txt"])
})
