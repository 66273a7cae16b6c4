import { join } from "node:path"
import { resolveChecks } from "../../checks/index.ts"
import type { Repository } from "../../session/index.ts"
import {
  isIsolationDisabledByEnvironment,
  readSettings,
  readSettingsIfValid,
  SETTINGS_FILE,
} from "../../storage/index.ts"
import { lstatIfExists } from "../../util/index.ts"
import { createOk, createWarning, type Diagnosis } from "./diagnosis.ts"

/** Validates the settings file, and warns if isolation is off. */
export function diagnoseSettings({ checkout }: Repository): Diagnosis {
  const { isolation } = readSettings(checkout)
  const ungatedSummary = "New chats edit the checkout directly, with no gate."
  if (!isolation) return createWarning(ungatedSummary, `Remove "isolation": false from ${SETTINGS_FILE}.`)
  if (isIsolationDisabledByEnvironment()) return createWarning(ungatedSummary, "Unset CODEFORGE_ISOLATION.")
  const hasSettingsFile = lstatIfExists(join(checkout, SETTINGS_FILE))
  return createOk(
    hasSettingsFile ? `${SETTINGS_FILE} is valid.` : `There is no ${SETTINGS_FILE}, so the defaults apply.`,
  )
}

/** Lists the checks that a merge would run, without running them. */
export async function diagnoseChecks({ checkout }: Repository): Promise<Diagnosis> {
  const settings = readSettingsIfValid(checkout)
  if (!settings) return createWarning("Unknown while the settings are not valid.", "Correct the settings first.")
  const lines = (await resolveChecks(checkout, settings)).map(
    ({ name, run, paths }) => `${name}: ${run}${paths ? ` (when ${paths.join(" or ")} changes)` : ""}`,
  )
  if (lines.length > 0) return createOk(settings.checks ? "From the settings:" : "Detected:", lines)
  if (settings.checks) return createOk("None, as configured.")
  return createWarning(
    "None were detected, so a merge runs no tests.",
    `Define them in ${SETTINGS_FILE}, as in {"checks": {"test": "make test"}}, or set {"checks": {}}.`,
  )
}
