import { CodeforgeError } from "./errors.ts"

/** The oldest supported release of each major version. An older one may lack a hook that the gate depends on. */
const OLDEST_VERSIONS = { 1: "1.19.5", 2: "2.2.5" }

/** Throws if `version` is older than the oldest supported opencode. A development build (0.x or no number) passes. */
export function assertSupportedOpencode(version: string | undefined): void {
  const [release, majorVersion] = /^([12])\.\d+\.\d+/.exec(version ?? "") ?? []
  const oldestVersion = OLDEST_VERSIONS[majorVersion === "1" ? 1 : 2]
  if (!release || release.localeCompare(oldestVersion, "en", { numeric: true }) >= 0) return
  const summary = `opencode ${version} is older than Codeforge supports, so agents may only read.`
  throw new CodeforgeError("OPENCODE_TOO_OLD", summary, { hint: `Upgrade to opencode ${oldestVersion} or later.` })
}
