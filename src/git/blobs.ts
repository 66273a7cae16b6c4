import type { ObjectId } from "../util/index.ts"
import { GitError, runGitForBuffer } from "./run.ts"

/** Returns the content of each of the blobs `oids`, using one git process. Throws if one is missing. */
export async function readBlobs(cwd: string, oids: readonly ObjectId[]): Promise<Map<ObjectId, Buffer>> {
  const contents = new Map<ObjectId, Buffer>()
  if (oids.length === 0) return contents
  const args = ["cat-file", "--batch=%(objectsize)"]
  const output = await runGitForBuffer(cwd, args, { input: `${oids.join("\n")}\n` })
  let offset = 0
  for (const oid of oids) {
    const contentStart = output.indexOf("\n", offset) + 1
    const size = Number(output.toString("latin1", offset, contentStart))
    if (Number.isNaN(size)) throw new GitError(args, `blob ${oid} is missing`)
    contents.set(oid, output.subarray(contentStart, contentStart + size))
    offset = contentStart + size + 1
  }
  return contents
}
