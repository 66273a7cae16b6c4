// Garbage collection for the object store. `git gc` is unsuitable: it drops each object that the user's repository has
// too, and does not know what the sessions' git directories refer to.
import { readFileSync, rmSync } from "node:fs"
import { basename, dirname, join, posix } from "node:path"
import { listDirectory, lstatIfExists, type ObjectId, walkFiles } from "../../util/index.ts"
import { CODEFORGE_REF_PREFIX, readRefs, updateRefs } from "../refs.ts"
import { runGit } from "../run.ts"
import { hasLfsObjects, listLfsHashes } from "./lfs.ts"
import { getLooseObjectPath, listLooseObjects, listPacks } from "./object-store.ts"
import { BASE_REF_NAME, listObjects, listObjectsAboveBase } from "./retention.ts"

const FETCHED_REF_PREFIXES = [`${CODEFORGE_REF_PREFIX}/fetched`, `${CODEFORGE_REF_PREFIX}/pulls`]

/** Objects to keep, as far as the user's `baseCommit` does not reach them. */
export interface PruneRoot {
  /** Ids of missing objects are ignored. */
  readonly tips: readonly ObjectId[]
  readonly baseCommit: ObjectId | undefined
}

export interface PruneOptions {
  /** What to keep besides the objects of the store's own refs. */
  readonly roots: readonly PruneRoot[]
  /** The git directories that borrow from the store. Their refs, reflogs and indexes are roots too. */
  readonly gitDirs: readonly string[]
  /** In ms since the epoch. Newer files stay, because a running operation may be about to refer to them. */
  readonly cutoffTime: number
}

/** Deletes the fetched refs, and returns their objects. Those stay until the next pruning, for a review that is running. */
async function releaseFetchedObjects(store: string): Promise<ObjectId[]> {
  const refs = await readRefs(store, FETCHED_REF_PREFIXES)
  if (refs.size === 0) return []
  await updateRefs(store, Object.fromEntries([...refs.keys()].map((ref) => [ref, undefined])))
  return listObjects(store, ["--stdin", "--not", "--alternate-refs"], { input: `${[...refs.values()].join("\n")}\n` })
}

async function listReachableObjects(store: string, { roots, gitDirs }: PruneOptions): Promise<Set<ObjectId>> {
  const objectLists = [await releaseFetchedObjects(store)]
  const refs = await readRefs(store)
  const refRoots = [...refs].map(([ref, oid]) => {
    return { tips: [oid], baseCommit: refs.get(`${posix.dirname(ref)}/${BASE_REF_NAME}`) }
  })
  const allRoots = [...refRoots, ...roots]
  for (const baseCommit of new Set(allRoots.map((root) => root.baseCommit))) {
    const tips = allRoots.flatMap((root) => (root.baseCommit === baseCommit ? root.tips : []))
    objectLists.push(await listObjectsAboveBase(store, tips, baseCommit))
  }
  for (const gitDir of gitDirs) {
    objectLists.push(await listObjects(gitDir, ["--all", "--reflog", "--indexed-objects", "--not", "--alternate-refs"]))
  }
  return new Set(objectLists.flat())
}

async function listPackedObjects(store: string, indexPath: string): Promise<ObjectId[]> {
  const output = await runGit(store, ["show-index"], { input: readFileSync(indexPath) })
  return output.match(/\b[0-9a-f]{40,64}\b/g) ?? []
}

/** Deletes the loose objects, whole packs and LFS objects in `store` that nothing refers to. */
export async function pruneObjectStore(store: string, options: PruneOptions): Promise<void> {
  // Git updates the modification time of an object that it would have written again.
  const isOld = (path: string): boolean => Number(lstatIfExists(path)?.mtimeMs) < options.cutoffTime
  const reachable = await listReachableObjects(store, options)
  for (const oid of listLooseObjects(store)) {
    const path = getLooseObjectPath(store, oid)
    if (!reachable.has(oid) && isOld(path)) rmSync(path, { force: true })
  }

  for (const pack of listPacks(store)) {
    const path = join(store, "objects", "pack", pack)
    const oids = await listPackedObjects(store, `${path}.idx`)
    if (oids.some((oid) => reachable.has(oid)) || !isOld(`${path}.pack`)) continue
    // The index goes first, as git finds a pack by it.
    const names = [`${pack}.idx`, ...listDirectory(dirname(path)).filter((name) => name.startsWith(`${pack}.`))]
    for (const name of names) rmSync(join(dirname(path), name), { force: true })
  }

  if (!hasLfsObjects(store)) return
  const lfsHashes = new Set(await listLfsHashes(store, [...reachable]))
  for (const { file } of walkFiles(join(store, "lfs", "objects"))) {
    if (!lfsHashes.has(basename(file)) && isOld(file)) rmSync(file, { force: true })
  }
}
