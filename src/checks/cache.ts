import { rmSync } from "node:fs"
import { join } from "node:path"
import { z } from "zod"
import type { Repository } from "../session/index.ts"
import { JsonStore } from "../storage/index.ts"
import { computeSha256, lstatIfExists, type ObjectId } from "../util/index.ts"

const MAX_ENTRY_AGE_MS = 14 * 24 * 3_600_000

const entrySchema = z.object({ tree: z.string() })

function getCacheKey(tree: ObjectId, command: string): string {
  return computeSha256(JSON.stringify([tree, command]))
}

/** Records which commands passed on which trees. Failures are not cached, since the machine may have caused them. */
export class CheckCache {
  private readonly entries: JsonStore<z.infer<typeof entrySchema>>

  constructor({ stateDirectory }: Repository) {
    this.entries = new JsonStore(join(stateDirectory, "check-cache"), entrySchema)
  }

  hasPassed(tree: ObjectId, command: string): boolean {
    return this.entries.readIfValid(getCacheKey(tree, command)) !== undefined
  }

  recordPass(tree: ObjectId, command: string): void {
    this.entries.write(getCacheKey(tree, command), { tree })
  }

  deleteExpiredEntries(): void {
    for (const name of this.entries.listKeys()) {
      const file = this.entries.getPath(name)
      if (Date.now() - Number(lstatIfExists(file)?.mtimeMs) > MAX_ENTRY_AGE_MS) rmSync(file, { force: true })
    }
  }
}
