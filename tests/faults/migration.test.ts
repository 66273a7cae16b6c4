// A seeded sample of faults in the migration. `npm run kills` tries every step.
import { expect, test } from "vitest"
import { listMigrationTrials, runMigrationTrial } from "./migration-trial.ts"

test("an interrupted migration is finished with the same result when the repository is next opened", async () => {
  const sample = (await listMigrationTrials(7)).slice(0, 4)
  for (const trial of sample) await expect(runMigrationTrial(trial), JSON.stringify(trial)).resolves.toBeUndefined()
})
