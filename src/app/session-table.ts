// Formats the output of /sessions and `codeforge sessions`.

import { listFileStatPaths } from "../git/index.ts"
import { formatDiffStat } from "../merge/index.ts"
import { formatMessage, joinParagraphs, toSingleLine } from "../util/index.ts"
import { alignColumns } from "./align-columns.ts"
import type { SessionStatus } from "./status.ts"

/** Returns each path that more than one session changes, with their ids. Discarded changes do not count. */
export function findSharedFiles(statuses: readonly SessionStatus[]): [path: string, ids: string[]][] {
  const idsByPath = new Map<string, string[]>()
  for (const { id, files } of statuses.filter(({ state }) => state !== "discarded")) {
    const paths = files.flatMap(listFileStatPaths)
    for (const path of paths) idsByPath.set(path, [...(idsByPath.get(path) ?? []), id])
  }
  return [...idsByPath].filter(([, ids]) => ids.length > 1)
}

/** Returns a table of `statuses` in which `currentId` is marked, followed by the files that several sessions change. */
export function formatSessionTable(statuses: readonly SessionStatus[], currentId?: string): string {
  if (statuses.length === 0) return "No session has a change."
  const rows = statuses.map(({ id, state, target = "no branch", files, title }) => [
    `${id === currentId ? "*" : " "} ${id}`,
    state,
    target,
    formatDiffStat(files),
    toSingleLine(title),
  ])
  const table = alignColumns([["  ID", "STATE", "TARGET", "CHANGE", "TITLE"], ...rows]).join("\n")
  const sharedFiles = findSharedFiles(statuses).map(([path, ids]) => `${path} (${ids.join(", ")})`)
  const conflicts = statuses.flatMap(({ id, conflicts = [] }) => conflicts.map((path) => `${path} (${id})`))
  const hasRunningMerge = statuses.some(({ state }) => state === "reviewing")
  return joinParagraphs(
    table,
    sharedFiles.length > 0 && formatMessage("Changed by more than one session:", sharedFiles),
    conflicts.length > 0 && formatMessage("Conflicts, which /merge has the coder resolve:", conflicts),
    hasRunningMerge && "To stop a running merge, type /merge --cancel in its chat.",
  )
}
