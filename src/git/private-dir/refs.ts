// Copies the user's refs and stash entries into a private git directory, and finds those that the session made.
// The refs are written as one `packed-refs` file: `git update-ref` would create a file for each of thousands.
import { rmSync } from "node:fs"
import { join } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { lstatIfExists, type ObjectId, writeFileIfChanged } from "../../util/index.ts"
import { CODEFORGE_REF_PREFIX, isAncestor, type RefValues, readRefs, SYMBOLIC_REF_PREFIX } from "../refs.ts"
import { formatStashReflog, readStashEntries, STASH_REF, type StashEntry } from "../stash.ts"
import { type CopyRecord, type PrivateGitDir, readCopyRecord, updateCopyRecord } from "./copy-record.ts"

/** Refs that belong to one working tree, to git's maintenance or to Codeforge. The stash is copied with its entries. */
const UNCOPIED_REF = /^refs\/(stash$|(bisect|worktree|rewritten|prefetch|codeforge|heads\/codeforge)\/)/
const BRANCH_OR_TAG = /^refs\/(heads|tags)\//
/** Followed by `<oid>/heads/<name>`, keeps the session's value of a ref that a copy has reset to the user's. */
const MOVED_REF_PREFIX = `${CODEFORGE_REF_PREFIX}/moved/`

/** A branch or tag that a session made or moved, or one of its stash entries. */
export interface SessionRef {
  /** The full name of a ref, or `stash@{n}`. */
  readonly name: string
  readonly oid: ObjectId
}

interface RefState {
  readonly refs: RefValues
  readonly stashEntries: readonly StashEntry[]
}

async function readRefState(cwd: string): Promise<RefState> {
  const refs = await readRefs(cwd)
  return { refs, stashEntries: refs.has(STASH_REF) ? await readStashEntries(cwd, STASH_REF) : [] }
}

function isSymbolic(value: string): boolean {
  return value.startsWith(SYMBOLIC_REF_PREFIX)
}

/** Returns the refs that `gitDir` should have: the user's, and those of `currentRefs` that only the session has. */
async function mergeRefs(gitDir: string, currentRefs: RefValues, userRefs: RefValues): Promise<RefValues> {
  const { refs: copiedRefs } = readCopyRecord(gitDir)
  const refs = new Map(userRefs)
  for (const [name, value] of currentRefs) {
    const userValue = userRefs.get(name)
    if (value === copiedRefs[name] || value === userValue) continue
    if (userValue === undefined) {
      refs.set(name, value)
    } else if (name.startsWith("refs/remotes/")) {
      // What the session fetched or pushed is newer than the user's value, unless they have fetched more since.
      if (userValue === copiedRefs[name] || (await isAncestor(gitDir, userValue, value))) refs.set(name, value)
    } else if (BRANCH_OR_TAG.test(name) && !isSymbolic(value)) {
      refs.set(`${MOVED_REF_PREFIX}${value}/${name.slice("refs/".length)}`, value)
    }
  }
  return refs
}

function writeRefs(gitDir: string, currentRefs: RefValues, refs: RefValues): void {
  const packedLines = [...refs].flatMap(([name, value]) => (isSymbolic(value) ? [] : `${value} ${name}\n`))
  writeFileIfChanged(join(gitDir, "packed-refs"), packedLines.join(""))
  for (const [name, value] of currentRefs) {
    const loosePath = join(gitDir, name)
    if (refs.get(name) !== value && lstatIfExists(loosePath)?.isFile()) rmSync(loosePath)
  }
  for (const [name, value] of refs) {
    if (isSymbolic(value)) writeFileIfChanged(join(gitDir, name), `${value}\n`)
  }
}

function selectSessionStashEntries(entries: readonly StashEntry[], { stashCommits }: CopyRecord): StashEntry[] {
  return entries.filter(({ oid }) => !stashCommits.includes(oid))
}

export interface CopyRefsOptions {
  /** Stash entries to add as the session's own, newest first. */
  readonly addedStashEntries?: readonly StashEntry[]
  /** Called, before any ref changes, with the full names of the existing refs that are about to move or be deleted. */
  beforeReset?(names: readonly string[]): Promise<void>
}

/**
 * Sets the refs and stash of `gitDir` to those of `checkout`. The session's own refs stay, and its stash entries stay
 * on top. Writes nothing if neither side has changed.
 */
export async function copyRefs({ checkout, gitDir }: PrivateGitDir, options: CopyRefsOptions = {}): Promise<void> {
  const isNew = !lstatIfExists(join(gitDir, "HEAD"))
  const emptyState: RefState = { refs: new Map(), stashEntries: [] }
  const [user, current] = await Promise.all([readRefState(checkout), isNew ? emptyState : readRefState(gitDir)])
  const userRefs = new Map([...user.refs].filter(([name]) => !UNCOPIED_REF.test(name)))
  const refs = new Map(await mergeRefs(gitDir, current.refs, userRefs))

  const stashCommits = user.stashEntries.map(({ oid }) => oid)
  const ownEntries = selectSessionStashEntries(current.stashEntries, readCopyRecord(gitDir))
  const stashEntries = [
    ...(options.addedStashEntries ?? []),
    ...ownEntries.filter(({ oid }) => !stashCommits.includes(oid)),
    ...user.stashEntries,
  ]
  if (stashEntries[0]) refs.set(STASH_REF, stashEntries[0].oid)
  else refs.delete(STASH_REF)

  if (!isDeepStrictEqual(stashEntries, current.stashEntries)) {
    writeFileIfChanged(join(gitDir, "logs", STASH_REF), formatStashReflog(stashEntries))
  }
  if (!isDeepStrictEqual(refs, current.refs)) {
    await options.beforeReset?.([...current.refs.keys()].filter((name) => refs.get(name) !== current.refs.get(name)))
    writeRefs(gitDir, current.refs, refs)
  }
  updateCopyRecord(gitDir, { refs: Object.fromEntries(userRefs), stashCommits })
}

/**
 * Returns the branches and tags that were made or moved in `gitDir`, and the stash entries that were made there.
 * `overrides` replaces the values of some refs, and omits those that it maps to `undefined`.
 */
export async function listChangedRefs(
  gitDir: string,
  overrides: Readonly<Record<string, ObjectId | undefined>>,
): Promise<SessionRef[]> {
  const { refs, stashEntries } = await readRefState(gitDir)
  const record = readCopyRecord(gitDir)
  const changedRefs = Object.entries({ ...Object.fromEntries(refs), ...overrides }).flatMap(([name, oid]) => {
    if (!oid) return []
    if (name.startsWith(MOVED_REF_PREFIX)) return { name: name.replace(`${MOVED_REF_PREFIX}${oid}`, "refs"), oid }
    return BRANCH_OR_TAG.test(name) && !isSymbolic(oid) && oid !== record.refs[name] ? { name, oid } : []
  })
  const ownEntries = selectSessionStashEntries(stashEntries, record)
  return [...changedRefs, ...ownEntries.map(({ oid }, index) => ({ name: `stash@{${index}}`, oid }))]
}

/** Deletes the branches, tags and stash entries that were made in `gitDir`, apart from `keptBranch`. Resets the rest. */
export async function resetChangedRefs(location: PrivateGitDir, keptBranch: string): Promise<void> {
  const { refs, stashEntries } = await readRefState(location.gitDir)
  // A copy treats whatever the record lists as the user's, and so replaces it.
  updateCopyRecord(location.gitDir, {
    refs: Object.fromEntries([...refs].filter(([name]) => name !== `refs/heads/${keptBranch}`)),
    stashCommits: stashEntries.map(({ oid }) => oid),
  })
  await copyRefs(location)
}
