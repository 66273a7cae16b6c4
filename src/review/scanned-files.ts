// Scripts and templates that are named like credential files, such as `.envrc` and `.env.example`.

import { posix } from "node:path"
import { containsSecret } from "../checks/index.ts"
import { createTreeReader, type FileDiff } from "../git/index.ts"
import { isCredential } from "../policy/index.ts"
import type { ReviewContext } from "./review-context.ts"

const SCRIPT_NAME = /^\.envrc|\.(sh|bash|zsh|fish|ps1|bat|cmd)$/i
const TEMPLATE_NAME = /(^|[._-])(example|sample|template|tmpl|tpl|dist|defaults?|schema)([._-]|$)/i

export interface ScannedDiff extends FileDiff {
  /** The secret scan found nothing in `hunks`, so a reviewer may see them despite the file's name. */
  readonly passedSecretScan?: boolean
}

/** Keeps the added lines and all line numbers. A hunk header may quote a line of the file too. */
function redactOldLines(hunks: string): string {
  return hunks.replace(/(?<=^|\n)([ -]|@@ [^@]* @@ )[^\n]+/g, "$1[redacted]")
}

/**
 * Scans a script or template that is named like a credential file, and returns any other `diff` unchanged.
 * A secret that the file already held is redacted, with the other old lines, so that it cannot hide the added ones.
 */
export async function scanCredentialLikeFile(diff: FileDiff): Promise<ScannedDiff> {
  const { path } = diff.entry
  const name = posix.basename(path)
  if (!isCredential(path) || !(SCRIPT_NAME.test(name) || TEMPLATE_NAME.test(name))) return diff
  for (const hunks of [diff.hunks, redactOldLines(diff.hunks)]) {
    const text = hunks.replace(/^[ +-]/gm, "")
    if (!(await containsSecret(path, text))) return { ...diff, hunks, passedSecretScan: true }
  }
  return diff
}

/** Returns the changed scripts and templates, named like credential files, whose whole content passes the secret scan. */
export async function findReadableScannedPaths({ session, target }: ReviewContext): Promise<Set<string>> {
  const readablePaths = new Set<string>()
  // The reviewer of a pull request reads the session's files, which are not the scanned ones.
  if (!target.code || target.mode === "pull") return readablePaths
  const diffs: readonly ScannedDiff[] = target.code.diffs
  const paths = diffs.filter(({ passedSecretScan }) => passedSecretScan).map(({ entry }) => entry.path)
  for (const [path, text] of await createTreeReader(session.checkout, target.code.change.to).read(paths)) {
    if (!text.includes("\0") && !(await containsSecret(path, text))) readablePaths.add(path)
  }
  return readablePaths
}
