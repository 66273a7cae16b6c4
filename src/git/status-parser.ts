import type { ObjectId } from "../util/index.ts"
import { decodeRawPath, splitNulFields } from "./run.ts"

/** One path in the output of `git status --porcelain=v2`. */
export interface StatusEntry {
  readonly kind: "changed" | "unmerged" | "untracked" | "ignored"
  /** The unparsed record. */
  readonly record: string
  /** Ends with a slash for an ignored directory or a nested repository. */
  readonly rawPath: string
  /** Whether the file is tracked and differs from the index. */
  readonly isUnstaged: boolean
  /** Whether the path is a submodule with modified or untracked files. */
  readonly isEditedSubmodule: boolean
  /** The blob in the index. Set only if the sole difference is an unstaged modification that keeps the file's mode. */
  readonly modifiedBlob?: ObjectId
}

export interface ParsedStatus {
  /** Undefined on an unborn branch. */
  readonly head: ObjectId | undefined
  /** Undefined if HEAD is detached. */
  readonly branch: string | undefined
  readonly entries: readonly StatusEntry[]
}

/** The record types of git-status(1), by first character. */
const RECORD_TYPES: Readonly<Record<string, { kind: StatusEntry["kind"]; pathFieldIndex: number }>> = {
  "1": { kind: "changed", pathFieldIndex: 8 },
  u: { kind: "unmerged", pathFieldIndex: 10 },
  "?": { kind: "untracked", pathFieldIndex: 1 },
  "!": { kind: "ignored", pathFieldIndex: 1 },
}

/** Returns `undefined` for a header. */
function parseEntry(record: string): StatusEntry | undefined {
  const type = RECORD_TYPES[record.charAt(0)]
  if (!type) return undefined
  const { kind, pathFieldIndex } = type
  const fields = record.split(" ")
  const rawPath = fields.slice(pathFieldIndex).join(" ")
  if (kind !== "changed") return { kind, record, rawPath, isUnstaged: kind === "unmerged", isEditedSubmodule: false }
  const [, statusCodes = "", submoduleState = "", , indexMode, workingTreeMode, , indexOid] = fields
  return {
    kind,
    record,
    rawPath,
    isUnstaged: statusCodes[1] !== ".",
    isEditedSubmodule: /^S.(M.|.U)$/.test(submoduleState),
    modifiedBlob: statusCodes === ".M" && indexMode === workingTreeMode ? indexOid : undefined,
  }
}

function parseBranchHeader(records: readonly string[], name: "oid" | "head"): string | undefined {
  const value = records.find((record) => record.startsWith(`# branch.${name} `))?.split(" ")[2]
  return value === undefined || value === "(initial)" || value === "(detached)" ? undefined : decodeRawPath(value)
}

/** Parses the output of `git status --porcelain=v2 -z --branch --no-renames`. */
export function parseStatus(output: Buffer): ParsedStatus {
  const records = splitNulFields(output)
  return {
    head: parseBranchHeader(records, "oid"),
    branch: parseBranchHeader(records, "head"),
    entries: records.flatMap((record) => parseEntry(record) ?? []),
  }
}
