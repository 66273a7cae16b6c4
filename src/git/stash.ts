import type { ObjectId } from "../util/index.ts"
import { LOG_FLAGS } from "./commit.ts"
import { runGitForLines } from "./run.ts"

export const STASH_REF = "refs/stash"

export interface StashEntry {
  readonly oid: ObjectId
  /** In seconds since the epoch. */
  readonly timestamp: string
  readonly message: string
}

/** Returns the entries of the stash whose ref is `ref`, newest first. */
export async function readStashEntries(cwd: string, ref: string): Promise<StashEntry[]> {
  const args = ["log", ...LOG_FLAGS, "--walk-reflogs", "--ignore-missing", "--format=%H %ct %gs", ref, "--"]
  return (await runGitForLines(cwd, args)).map((line) => {
    const [oid = "", timestamp = "", ...words] = line.split(" ")
    return { oid, timestamp, message: words.join(" ") }
  })
}

/** Returns the reflog file of a stash with `entries`, newest first, in the format that git-update-ref(1) documents. */
export function formatStashReflog(entries: readonly StashEntry[]): string {
  const lines = entries.map(({ oid, timestamp, message }, index) => {
    const previousOid = entries[index + 1]?.oid ?? "0".repeat(oid.length)
    return `${previousOid} ${oid} Codeforge <codeforge@localhost> ${timestamp} +0000\t${message}\n`
  })
  return lines.reverse().join("")
}
