import { type Finding, formatFinding, type ReviewSubmission, SEVERITIES, VERDICTS } from "../util/index.ts"

const REJECTION_SECTION = /^##[ \t]*Decision[ \t]*\r?\n\s*[`*_]*(REQUEST_CHANGES|BLOCK)(?![A-Za-z])/m

/** Returns the rejection in the "## Decision" section of a reviewer's reply. Text can never approve. */
export function parseVerdictFromText(text: string): "REQUEST_CHANGES" | "BLOCK" | undefined {
  const verdict = REJECTION_SECTION.exec(text)?.[1]
  return verdict === "REQUEST_CHANGES" || verdict === "BLOCK" ? verdict : undefined
}

/** Returns `findings` ordered worst first. */
export function sortBySeverity(findings: readonly Finding[]): Finding[] {
  return findings.toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity))
}

/** Combines the submissions for the chunks of one diff: the strictest verdict with its notes, and all findings, worst first. */
export function combineSubmissions(submissions: readonly ReviewSubmission[]): ReviewSubmission {
  const verdicts = new Set(submissions.map(({ verdict }) => verdict))
  const strictestVerdict = VERDICTS.findLast((verdict) => verdicts.has(verdict)) ?? "BLOCK"
  const strictestSubmissions = submissions.filter(({ verdict }) => verdict === strictestVerdict)
  const allFindings = submissions.flatMap(({ findings = [] }) => findings)
  const uniqueFindings = new Map(allFindings.map((finding) => [formatFinding(finding), finding]))
  return {
    verdict: strictestVerdict,
    notes: [...new Set(strictestSubmissions.map(({ notes }) => notes))].join("\n\n"),
    findings: sortBySeverity([...uniqueFindings.values()]),
    criteria: submissions.flatMap(({ criteria = [] }) => criteria),
    decisionLine: strictestSubmissions.find(({ decisionLine }) => decisionLine)?.decisionLine,
    commitMessage: submissions.find(({ commitMessage }) => commitMessage)?.commitMessage,
    pendingIds: submissions[0]?.pendingIds,
  }
}

type FindingMatcher = (finding: Finding, earlier: Finding) => boolean

const hasSameLocation: FindingMatcher = (a, b) => a.path === b.path && a.line === b.line
export const hasSameText: FindingMatcher = (a, b) => a.path === b.path && a.message === b.message

/** A reviewer may number new findings itself, so an id alone never transfers a dismissal. */
const hasSameIdentity: FindingMatcher = (finding, earlier) =>
  finding.id === earlier.id &&
  (!earlier.dismissalReason ||
    hasSameText(finding, earlier) ||
    (finding.line !== undefined && hasSameLocation(finding, earlier)))

/** The ways in which a finding can repeat an earlier one, from the most to the least certain. */
const REPETITION_MATCHERS: readonly FindingMatcher[] = [
  (finding, earlier) => hasSameIdentity(finding, earlier) && hasSameLocation(finding, earlier),
  hasSameIdentity,
  (finding, earlier) => hasSameText(finding, earlier) && hasSameLocation(finding, earlier),
  (finding, earlier) => hasSameText(finding, earlier) && !earlier.dismissalReason,
  hasSameText,
]

/**
 * Maps each of `findings` that repeats one of `earlierFindings` to that one. An earlier finding is matched at only one
 * location, so that a second occurrence of a defect shares neither its id nor its dismissal.
 */
function matchRepeatedFindings(
  findings: readonly Finding[],
  earlierFindings: readonly Finding[],
): Map<Finding, Finding> {
  const earlierByFinding = new Map<Finding, Finding>()
  const findingByEarlier = new Map<Finding, Finding>()
  for (const isMatch of REPETITION_MATCHERS) {
    for (const finding of findings) {
      if (earlierByFinding.has(finding)) continue
      const match = earlierFindings.find(
        (earlier) => isMatch(finding, earlier) && hasSameLocation(finding, findingByEarlier.get(earlier) ?? finding),
      )
      if (!match) continue
      earlierByFinding.set(finding, match)
      findingByEarlier.set(match, finding)
    }
  }
  return earlierByFinding
}

/**
 * Gives each finding except a note an id such as "F3", continuing from `previousCount`, and returns the new count.
 * One that repeats one of `earlierFindings`, which are open or dismissed, takes its id and its dismissal.
 */
export function assignFindingIds(
  findings: readonly Finding[],
  earlierFindings: readonly Finding[],
  previousCount: number,
): { findings: Finding[]; findingCount: number } {
  const earlierByFinding = matchRepeatedFindings(findings, earlierFindings)
  let findingCount = previousCount
  const numberedFindings = findings.map((finding): Finding => {
    const { id, dismissalReason } = earlierByFinding.get(finding) ?? {}
    if (id || finding.severity === "note") return { ...finding, id, dismissalReason }
    findingCount++
    return { ...finding, id: `F${findingCount}`, dismissalReason }
  })
  return { findings: numberedFindings, findingCount }
}
