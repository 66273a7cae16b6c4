import { createDirectoryReader } from "../../git/index.ts"
import { ADR_DIRECTORY, formatAdrProblem, validateAdrs } from "../../knowledge/index.ts"
import type { CommandOutput } from "../output.ts"
import { getWorkingTreeRoot } from "../repository.ts"

/** Validates the decision records of the working tree that contains `directory`. */
export async function runAdrCheck(directory: string): Promise<CommandOutput> {
  const problems = await validateAdrs(createDirectoryReader(await getWorkingTreeRoot(directory)))
  if (problems === undefined) {
    return {
      text: `Nothing was checked: ${ADR_DIRECTORY}/ has no template with the fields that /adr-init creates.`,
      json: { ok: true, checked: false, problems: [] },
    }
  }
  const hasFindings = problems.length > 0
  return {
    text: hasFindings ? problems.map(formatAdrProblem).join("\n") : `The records in ${ADR_DIRECTORY}/ are valid.`,
    json: { ok: !hasFindings, checked: true, problems },
    hasFindings,
  }
}
