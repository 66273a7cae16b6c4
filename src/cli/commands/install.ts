import { findRepositoryLayout } from "../../git/index.ts"
import { getOpencodeConfigDirectory, joinParagraphs } from "../../util/index.ts"
import { writeConfigFile } from "../install/config-file.ts"
import { type ConfigEdit, planInstallation, planUninstallation } from "../install/plugin-entries.ts"
import { detectOpencode } from "../opencode.ts"
import type { CommandOutput } from "../output.ts"
import { runDoctor } from "./doctor.ts"

const ACTION_LABELS: Readonly<Record<ConfigEdit["action"], string>> = {
  added: "Added Codeforge to",
  replaced: "Replaced another copy of Codeforge in",
  unchanged: "Codeforge is already in",
  removed: "Removed Codeforge from",
}

const RESTART_HINTS = {
  1: "Restart opencode if it is running.",
  2: "Run `opencode service restart` if opencode is running.",
}

/** Writes the files that `edits` change, and returns what was done to each, as text and as JSON. */
function applyConfigEdits(edits: readonly ConfigEdit[]): { summary: string; files: unknown[] } {
  for (const edit of edits) if (edit.action !== "unchanged") writeConfigFile(edit)
  return {
    summary: edits.map(({ action, path }) => `${ACTION_LABELS[action]} ${path}`).join("\n"),
    files: edits.map(({ action, path }) => ({ path, action })),
  }
}

/** Adds this package to the global config of the opencode on PATH, then runs the doctor if `directory` is in a repository. */
export async function runInstall(directory: string): Promise<CommandOutput> {
  const { version, generation } = await detectOpencode(directory)
  const { summary, files } = applyConfigEdits(planInstallation(generation))
  // Outside a repository the plugin registers nothing, so the doctor could not tell whether it loads.
  const doctor = (await findRepositoryLayout(directory)) && (await runDoctor(directory))
  return {
    ...doctor,
    text: joinParagraphs(
      `${summary}\n${RESTART_HINTS[generation]}`,
      doctor?.text ?? "Run `codeforge doctor` in a git repository to confirm that it loads.",
    ),
    json: { opencode: version, files, doctor: doctor?.json },
  }
}

/** Removes Codeforge from opencode's global config. Repositories keep their sessions. */
export async function runUninstall(): Promise<CommandOutput> {
  const { summary, files } = applyConfigEdits(planUninstallation())
  return {
    text: joinParagraphs(
      summary || `No config file in ${getOpencodeConfigDirectory()} names Codeforge.`,
      [
        "Restart opencode if it is running. Unmerged work is kept. To remove the rest:",
        "  codeforge clean --uninstall    (in each repository)",
        "  npm uninstall -g opencode-codeforge",
      ].join("\n"),
    ),
    json: { files },
  }
}
