import { loadChangeView } from "../../app/index.ts"
import { formatPatches, readDiffColors, readDiffPager, readFileDiffs } from "../../git/index.ts"
import { getSessionChange } from "../../session/index.ts"
import { getEntryStatus } from "../../util/index.ts"
import type { CommandOutput, TerminalSettings } from "../output.ts"
import { getRepository } from "../repository.ts"
import { inferSessionId } from "../session-lookup.ts"

async function readTerminalSettings(checkout: string): Promise<TerminalSettings> {
  const [pager, colors] = await Promise.all([readDiffPager(checkout), readDiffColors(checkout)])
  if (!colors) return { pager }
  return {
    pager,
    colorRules: [
      [/^(diff --git |index |(old|new|new file|deleted file) mode ).*/, { ansi: colors.meta }],
      [/^(---|\+\+\+) ("?[ab]\/|\/dev\/null).*/, { ansi: colors.meta }],
      [/^@@.*?@@/, { ansi: colors.frag }],
      [/^\+.*/, { ansi: colors.new }],
      [/^-.*/, { ansi: colors.old }],
    ],
  }
}

/** Outputs a session's change, or a discarded one, as a patch. A terminal gets no binary data. */
export async function runDiff(directory: string, requestedId: string | undefined): Promise<CommandOutput> {
  const repository = await getRepository(directory)
  const { checkout } = repository
  const id = requestedId ?? inferSessionId(repository, directory, "live")
  const { state } = await loadChangeView(repository, id)
  const { revisions } = state
  const { target } = state.change
  const diffs = revisions ? await readFileDiffs(checkout, await getSessionChange({ checkout, revisions, state })) : []
  const patches = await formatPatches(checkout, diffs)
  const files = diffs.map(({ entry, binary, added, removed }, index) => {
    return { path: entry.path, status: getEntryStatus(entry), binary, added, removed, patch: String(patches[index]) }
  })
  const textPatches = files.map(({ patch }) => patch.replace(/^GIT binary patch\n.*/ms, "Binary files differ\n"))
  return {
    text: textPatches.join("").replace(/\n$/, ""),
    json: { id, target, files },
    rawOutput: Buffer.concat(patches),
    getTerminalSettings: () => readTerminalSettings(checkout),
  }
}
