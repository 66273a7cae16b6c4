import type { CheckResult } from "../checks/index.ts"
import { isCredential } from "../policy/index.ts"
import type { ObjectId } from "../util/index.ts"
import { classifyFile } from "./file-kinds.ts"
import type { ScannedDiff } from "./scanned-files.ts"

export type ExclusionReason = "credentials" | "binary" | "lockfile" | "generated"

/** The paths whose content is hidden from reviewers, each with the reason. */
export type ExcludedFiles = ReadonlyMap<string, ExclusionReason>

function isCredentialFile({ entry, passedSecretScan }: ScannedDiff): boolean {
  return isCredential(entry.path) && !passedSecretScan
}

/** Returns the old blobs of the credential files that lose lines, so that a renamed one is still recognized. */
function findRemovedCredentialBlobs(diffs: readonly ScannedDiff[]): Set<ObjectId> {
  const credentialDiffs = diffs.filter((diff) => isCredentialFile(diff) && diff.removed > 0)
  return new Set(credentialDiffs.flatMap(({ entry }) => entry.before?.oid ?? []))
}

/** Returns the files in `diffs` to hide from reviewers, including any in which the "secrets" check found a secret. */
export function findExcludedFiles(diffs: readonly ScannedDiff[], checks: readonly CheckResult[] = []): ExcludedFiles {
  const credentialBlobs = findRemovedCredentialBlobs(diffs)
  const secretsOutput = `\n${checks.find(({ name }) => name === "secrets")?.output ?? ""}`
  const excludedFiles = new Map<string, ExclusionReason>()
  for (const diff of diffs) {
    const { path, after } = diff.entry
    const isRenamedCredentialFile = after !== undefined && credentialBlobs.has(after.oid)
    const hasReportedSecret = secretsOutput.includes(`\n${path}:`)
    const kind = classifyFile(diff)
    if (isCredentialFile(diff) || isRenamedCredentialFile || hasReportedSecret) excludedFiles.set(path, "credentials")
    else if (kind === "binary" || kind === "lockfile" || kind === "generated") excludedFiles.set(path, kind)
  }
  return excludedFiles
}
