// Git treats UTF-16 text as binary. This module converts it, so that it can be diffed, scanned and reviewed.
import { decodeUtf16, type ObjectId } from "../util/index.ts"
import { readBlobs } from "./blobs.ts"
import { runGit } from "./run.ts"

const MAX_BATCH_BYTES = 8 * 1024 * 1024

/** Yields the ids in `sizesByOid`, in groups of about `MAX_BATCH_BYTES`. */
function* groupBySize(sizesByOid: ReadonlyMap<ObjectId, number>): Generator<ObjectId[]> {
  let oids: ObjectId[] = []
  let byteCount = 0
  for (const [oid, size] of sizesByOid) {
    oids.push(oid)
    byteCount += size
    if (byteCount < MAX_BATCH_BYTES) continue
    yield oids
    oids = []
    byteCount = 0
  }
  if (oids.length > 0) yield oids
}

/** Writes a UTF-8 copy of each UTF-16 blob in `sizesByOid`. Returns the id of each copy, by the id of its original. */
export async function transcodeUtf16Blobs(
  cwd: string,
  sizesByOid: ReadonlyMap<ObjectId, number>,
): Promise<Map<ObjectId, ObjectId>> {
  const copies = new Map<ObjectId, ObjectId>()
  for (const oids of groupBySize(sizesByOid)) {
    for (const [oid, content] of await readBlobs(cwd, oids)) {
      const text = decodeUtf16(content)
      if (text !== undefined) copies.set(oid, await runGit(cwd, ["hash-object", "-w", "--stdin"], { input: text }))
    }
  }
  return copies
}
