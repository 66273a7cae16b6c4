import type { CheckResult } from "../checks/index.ts"
import type { DescriptionSection } from "../forge/index.ts"
import type { CommitInfo, FileStat } from "../git/index.ts"
import type { ReviewRecord } from "../session/index.ts"
import { formatBulletList, joinParagraphs, toSingleLine } from "../util/index.ts"
import { TRAILERS } from "./land/commit-message.ts"

export interface DescriptionContent {
  readonly commit: CommitInfo
  readonly title: string
  /** The message for the change as a whole, without Codeforge's trailers. */
  readonly message: string
  /** Missing if the merge was forced. */
  readonly approval: ReviewRecord | undefined
  readonly files: readonly FileStat[]
  readonly checks: readonly CheckResult[]
}

const MAX_LISTED_FILES = 10

function getMessageBody(message: string | undefined): string {
  return message?.trim().replace(/^.*/, "").trim() ?? ""
}

/** Returns `text` as a Markdown code span, so that none of its characters is markup. */
function formatCodeSpan(text: string): string {
  return `\`${toSingleLine(text).replaceAll("`", "'")}\``
}

function formatFiles(files: readonly FileStat[]): string {
  const items = files
    .slice(0, MAX_LISTED_FILES)
    .map(({ path, added, removed }) => `${formatCodeSpan(path)} (+${added} -${removed})`)
  if (files.length > items.length) items.push(`and ${files.length - items.length} more`)
  return formatBulletList(items)
}

function formatChecks({ commit, approval, checks }: DescriptionContent): string {
  if (!approval) return "Pushed with `/merge --force`: no check or review has run."
  const items = checks.map(
    ({ name, outcome }) => `${formatCodeSpan(name)}: ${outcome === "waived" ? "skipped by the author" : outcome}`,
  )
  const isOverridden = commit.trailers.includes(`${TRAILERS.review}: overridden`)
  const verdict = isOverridden ? "approved after the author dismissed findings" : "approved"
  return formatBulletList([...items, `Codeforge's automated review: ${verdict}`])
}

/** Returns Codeforge's section of a pull request's description: what changed and why, and the checks. */
export function buildDescriptionSection(content: DescriptionContent): DescriptionSection {
  const { commit, title, message, approval, files } = content
  const summary = getMessageBody(message) || getMessageBody(approval?.commitMessage) || title
  return {
    text: joinParagraphs(summary, "**Changes**", formatFiles(files), "**Checks**", formatChecks(content)),
    trailers: commit.trailers.filter((line) => line.startsWith("Codeforge-")),
  }
}
