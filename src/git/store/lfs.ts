// Finds the Git LFS objects that git objects point to. The pointer format and the layout are in Git LFS's docs/spec.md.

import { join } from "node:path"
import { listDirectory, type ObjectId } from "../../util/index.ts"
import { getObjectStore } from "../directories.ts"
import { type GitOptions, runGit } from "../run.ts"

const MAX_POINTER_BYTES = 1024

export function hasLfsObjects(store: string): boolean {
  return listDirectory(join(store, "lfs", "objects")).length > 0
}

/** Returns the path of the LFS object `hash` in the LFS storage directory `storage`. */
export function getLfsObjectPath(storage: string, hash: string): string {
  return join(storage, "objects", hash.slice(0, 2), hash.slice(2, 4), hash)
}

/** Returns the SHA-256 hashes that the LFS pointer files among `oids` name. */
export async function listLfsHashes(cwd: string, oids: readonly ObjectId[], options?: GitOptions): Promise<string[]> {
  if (oids.length === 0) return []
  const headers = await runGit(cwd, ["cat-file", "--batch-check"], { ...options, input: `${oids.join("\n")}\n` })
  const smallBlobs = [...headers.matchAll(/^(\w+) blob (\d+)$/gm)].filter(
    ([, , size]) => Number(size) < MAX_POINTER_BYTES,
  )
  const input = smallBlobs.map(([, oid]) => `${oid}\n`).join("")
  const contents = await runGit(cwd, ["cat-file", "--batch"], { ...options, input })
  return [...contents.matchAll(/^oid sha256:([0-9a-f]{64})$/gm)].map(([, hash = ""]) => hash)
}

/** Returns the directory in which the object store keeps Git LFS files. */
export function getLfsStorage(cwd: string): string {
  return join(getObjectStore(cwd), "lfs")
}
