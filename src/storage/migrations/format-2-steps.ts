// The migration from format 1 to format 2. Every step is idempotent, and can be interrupted at any point.
// File names are spelled out here, so that a later rename elsewhere cannot change what this migration does.
import { mkdirSync, renameSync, rmSync } from "node:fs"
import { join } from "node:path"
import { writeFileSync } from "atomically"
import { listDirectory, logError, lstatIfExists, readTextIfExists } from "../../util/index.ts"
import {
  type JsonObject,
  upgradeAuditEvent,
  upgradeDiscardedChange,
  upgradePendingWrite,
  upgradePooledWorktree,
  upgradeSessionState,
} from "./format-2-records.ts"

export interface StorePaths {
  readonly stateDirectory: string
  /** Returns the directory of the repository's worktrees. It may read the `data-directory` file, which a step creates. */
  findWorktreesDirectory(): string
  /** Moves Codeforge's refs, objects and git directories out of the user's repository. Git is above this module. */
  migrateGitData(): Promise<void>
}

/** Converts the fields of a format-1 record, apart from `format`. */
type Upgrade = (record: JsonObject) => JsonObject

const keepFields: Upgrade = (record) => record

/** Returns the format-2 JSON for `text`. Text that is damaged or not in format 1 is returned unchanged. */
function upgradeJson(text: string, upgrade: Upgrade, path: string): string {
  try {
    const { format, ...record } = JSON.parse(text)
    return format === 1 ? JSON.stringify({ format: 2, ...upgrade(record) }) : text
  } catch {
    logError(`upgrade a record in ${path}`, "It is damaged.")
    return text
  }
}

/** Upgrades each record in `path`, a file with one record on each line, in a single atomic write. */
function upgradeFile(path: string, upgrade: Upgrade): void {
  const text = readTextIfExists(path)
  const upgradedText = text?.replace(/[^\n]+/g, (line) => upgradeJson(line, upgrade, path))
  if (upgradedText !== undefined && upgradedText !== text) writeFileSync(path, upgradedText)
}

function listRecordFiles(directory: string): string[] {
  return listDirectory(directory).filter((name) => /^[^.].*\.json(\.copy)?$/.test(name))
}

/** Upgrades the records in `directory` and their mirrors, each on its own, because either may be damaged. */
function upgradeDirectory(directory: string, upgrade: Upgrade): void {
  for (const name of listRecordFiles(directory)) upgradeFile(join(directory, name), upgrade)
}

/** Does nothing if `from` is missing. Never overwrites `to`. */
function renameIfExists(from: string, to: string): void {
  if (lstatIfExists(from) && !lstatIfExists(to)) renameSync(from, to)
}

/** Moves the entries of `from` into `to`, which may exist already, and removes `from`. */
function moveDirectory(from: string, to: string, getNewName = (name: string): string => name): void {
  if (!lstatIfExists(from)) return
  mkdirSync(to, { recursive: true })
  for (const name of listDirectory(from)) renameSync(join(from, name), join(to, getNewName(name)))
  rmSync(from, { recursive: true })
}

/**
 * A format-1 process lists `deliveries/` before every operation and `sessions/` before every clean-up, and stops
 * with "A newer Codeforge wrote this record" at these files. Format 2 ignores hidden files.
 */
function blockFormat1Processes({ stateDirectory }: StorePaths): void {
  for (const directory of ["deliveries", "sessions"]) {
    writeFileSync(join(stateDirectory, directory, ".format.json"), '{"format":2}\n')
  }
}

function renameDataDirectoryPointer({ stateDirectory }: StorePaths): void {
  renameIfExists(join(stateDirectory, "data-folder"), join(stateDirectory, "data-directory"))
}

/** Session records keep their paths: a format-1 process must find them and refuse, or it would reuse the worktree. */
function upgradeSessions({ stateDirectory }: StorePaths): void {
  upgradeDirectory(join(stateDirectory, "sessions"), upgradeSessionState)
  upgradeDirectory(join(stateDirectory, "discarded"), upgradeDiscardedChange)
}

function upgradePendingWrites({ stateDirectory }: StorePaths): void {
  const from = join(stateDirectory, "deliveries")
  const to = join(stateDirectory, "pending-writes")
  upgradeDirectory(from, upgradePendingWrite)
  mkdirSync(to, { recursive: true })
  for (const name of listRecordFiles(from)) renameSync(join(from, name), join(to, name))
}

function upgradeKnowledge({ stateDirectory }: StorePaths): void {
  upgradeDirectory(join(stateDirectory, "plans"), keepFields)
  upgradeFile(join(stateDirectory, "lessons.jsonl"), keepFields)
}

/** Format 1 cached passes under weaker conditions, so those checks must run again. */
function deleteCheckCache({ stateDirectory }: StorePaths): void {
  rmSync(join(stateDirectory, "passes"), { recursive: true, force: true })
}

function upgradeAuditLog({ stateDirectory, findWorktreesDirectory }: StorePaths): void {
  const from = join(stateDirectory, "journal.jsonl")
  const worktreesDirectory = findWorktreesDirectory()
  upgradeFile(from, (event) => upgradeAuditEvent(event, worktreesDirectory))
  renameIfExists(from, join(stateDirectory, "audit.jsonl"))
}

function moveBackups({ findWorktreesDirectory }: StorePaths): void {
  const root = findWorktreesDirectory()
  moveDirectory(join(root, "kept"), join(root, "backups"), (name) => name.replace(/\.displaced$/, ".overwritten"))
}

function upgradeWorktreePool({ findWorktreesDirectory }: StorePaths): void {
  const root = findWorktreesDirectory()
  upgradeDirectory(join(root, "spares"), upgradePooledWorktree)
  moveDirectory(join(root, "spares"), join(root, "pool"))
}

export const FORMAT_2_STEPS: readonly ((paths: StorePaths) => void | Promise<void>)[] = [
  blockFormat1Processes,
  renameDataDirectoryPointer,
  upgradeSessions,
  upgradePendingWrites,
  upgradeKnowledge,
  deleteCheckCache,
  upgradeAuditLog,
  moveBackups,
  upgradeWorktreePool,
  ({ migrateGitData }) => migrateGitData(),
]
