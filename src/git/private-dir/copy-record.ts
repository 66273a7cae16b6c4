// Records what was last copied into a private git directory, which distinguishes the session's additions from it.
import { join } from "node:path"
import { z } from "zod"
import { parseRecord, serializeRecord } from "../../storage/index.ts"
import { readTextIfExists, writeFileIfChanged } from "../../util/index.ts"

/** A private git directory, and the user's working tree whose repository it mirrors. */
export interface PrivateGitDir {
  readonly checkout: string
  readonly gitDir: string
}

const copyRecordSchema = z.object({
  configKeys: z.array(z.string()).default([]),
  /** The value of each of the user's refs, by full name. */
  refs: z.record(z.string(), z.string()).default({}),
  /** The commits at which the user's history is cut off. */
  shallowCommits: z.array(z.string()).default([]),
  /** The commits of the user's stash entries. */
  stashCommits: z.array(z.string()).default([]),
})
export type CopyRecord = z.infer<typeof copyRecordSchema>

function getRecordPath(gitDir: string): string {
  return join(gitDir, "codeforge-copy.json")
}

/** Returns an empty record if it is missing or damaged. Then everything that the user lacks counts as the session's. */
export function readCopyRecord(gitDir: string): CopyRecord {
  const path = getRecordPath(gitDir)
  const text = readTextIfExists(path)
  return (text && parseRecord(text, copyRecordSchema, path)) || copyRecordSchema.parse({})
}

export function updateCopyRecord(gitDir: string, fields: Partial<CopyRecord>): void {
  writeFileIfChanged(getRecordPath(gitDir), serializeRecord({ ...readCopyRecord(gitDir), ...fields }))
}
