import pLimit from "p-limit"
import { type FileDiff, parseDiffLines } from "../git/index.ts"
import {
  type Finding,
  formatBulletList,
  formatError,
  formatFinding,
  joinParagraphs,
  logError,
  type ObjectId,
  type Verdict,
} from "../util/index.ts"
import {
  COMMENT_PREFIXES,
  type CommentSeries,
  formatComments,
  isCodeforgeComment,
  MAX_CHUNK_LENGTH,
  normalizeComment,
} from "./comment-format.ts"
import type { Comment, Forge, ForgeUser, InlineComment } from "./forge.ts"
import { hasHttpStatus } from "./http-error.ts"
import { sanitizeComment } from "./sanitize-comment.ts"

export type PostedVerdict = "APPROVE" | "REQUEST_CHANGES" | "NEEDS_DISCUSSION" | "FIXED" | "NO_CHANGES"

export interface PostReviewOptions {
  /** The pull request's number. */
  readonly number: number
  readonly kind: "code" | "docs"
  /** `APPROVE_WITH_NOTES` is posted as `APPROVE`, and `BLOCK` as `NEEDS_DISCUSSION`. */
  readonly verdict: PostedVerdict | Verdict
  readonly body: string
  /** Listed after `body`. */
  readonly findings?: readonly Finding[]
  /** The pull request's diff. Findings on lines that it adds are also posted as inline comments. */
  readonly diffs?: readonly FileDiff[]
  /** The commit on the new side of `diffs`. Defaults to the pull request's current head. */
  readonly commit?: ObjectId
}

export interface PostReviewResult {
  /** The URL of the summary comment. */
  readonly url: string
  /** False if an identical review was already posted. */
  readonly isNew: boolean
  /** Why some inline comments could not be posted. The summary comment still lists every finding. */
  readonly inlineCommentError?: string
}

export interface Reply {
  /** The author's login. */
  readonly author: string
  readonly text: string
}

const MAX_INLINE_COMMENTS = 50
const POSTED_VERDICTS: Readonly<Partial<Record<PostReviewOptions["verdict"], PostedVerdict>>> = {
  APPROVE_WITH_NOTES: "APPROVE",
  BLOCK: "NEEDS_DISCUSSION",
}

// Two concurrent calls to `ensureComments` would both find a comment missing and both post it.
const runExclusively = pLimit(1)

/**
 * Posts the comments of `series` that pull request `number` lacks, so an interrupted call can be repeated.
 * Only the newest comment of the same kind counts as a duplicate: CI pipelines read that one, so a verdict that
 * recurs after a different one must be posted again.
 */
async function ensureComments(
  forge: Forge,
  number: number,
  { kind, leadingParts, finalComment }: CommentSeries,
): Promise<{ comment: Comment; isNew: boolean; earlierComments: readonly Comment[] }> {
  const comments = await forge.listComments(number)
  const [newest, previous] = comments.filter(({ text }) => text.startsWith(COMMENT_PREFIXES[kind])).reverse()

  function findPartsMissingAfter(start: Comment | undefined): string[] {
    const laterTexts = comments.filter(({ id }) => id > (start?.id ?? 0)).map(({ text }) => normalizeComment(text))
    return leadingParts.filter((part) => !laterTexts.includes(normalizeComment(part)))
  }

  const hasSameFinalComment = newest && normalizeComment(newest.text) === normalizeComment(finalComment)
  if (hasSameFinalComment && findPartsMissingAfter(previous).length === 0) {
    return { comment: newest, isNew: false, earlierComments: comments }
  }
  for (const part of findPartsMissingAfter(newest)) await forge.createComment(number, part)
  return { comment: await forge.createComment(number, finalComment), isNew: true, earlierComments: comments }
}

/** Returns the `findings` that none of Codeforge's `comments` lists. An open finding recurs in each round's review. */
function filterUnpostedFindings(findings: readonly Finding[], comments: readonly Comment[]): Finding[] {
  const postedTexts = comments.map(({ text }) => normalizeComment(text)).filter(isCodeforgeComment)
  return findings.filter((finding) => {
    const listItem = normalizeComment(sanitizeComment(formatBulletList([formatFinding(finding)])))
    return !postedTexts.some((text) => text.includes(listItem))
  })
}

/** Returns a comment for each finding that is on a line that `diffs` add. */
function buildInlineComments(findings: readonly Finding[], diffs: readonly FileDiff[]): InlineComment[] {
  const findingPaths = new Set(findings.map(({ path }) => path))
  const addedLines = new Set<string>()
  for (const { entry, hunks } of diffs.filter((diff) => findingPaths.has(diff.entry.path))) {
    for (const { kind, line } of parseDiffLines(hunks)) {
      if (kind === "added") addedLines.add(`${entry.path}:${line}`)
    }
  }
  return findings
    .filter(({ path, line }) => addedLines.has(`${path}:${line}`))
    .map((finding) => ({ path: finding.path, line: finding.line ?? 1, text: sanitizeComment(formatFinding(finding)) }))
    .filter(({ text }) => text.length <= MAX_CHUNK_LENGTH)
    .slice(0, MAX_INLINE_COMMENTS)
}

/** Posts a review as a summary comment plus inline comments, unless the same review is already the newest one. */
export async function postReview(forge: Forge, options: PostReviewOptions): Promise<PostReviewResult> {
  const { number, kind, verdict, body, findings = [], diffs = [] } = options
  const text = joinParagraphs(body, formatBulletList(findings.map(formatFinding)))
  const series = formatComments(kind, text, POSTED_VERDICTS[verdict] ?? verdict)
  const { comment, isNew, earlierComments } = await runExclusively(ensureComments, forge, number, series)
  const result: PostReviewResult = { url: comment.url, isNew }
  const inlineComments = isNew ? buildInlineComments(filterUnpostedFindings(findings, earlierComments), diffs) : []
  if (inlineComments.length === 0) return result
  try {
    const commit = options.commit ?? (await forge.getPullRequest(number)).headCommit
    await forge.createInlineComments(number, commit, inlineComments)
    return result
  } catch (error) {
    logError(`post inline comments on pull request #${number}`, error)
    return { ...result, inlineCommentError: formatError(error) }
  }
}

/** Posts `text` on pull request `number`, unless it equals the newest notice there. Returns the comment's id. */
export async function postNotice(forge: Forge, number: number, text: string): Promise<{ id: number }> {
  const { comment } = await runExclusively(ensureComments, forge, number, formatComments("notice", text))
  return { id: comment.id }
}

/**
 * Returns the comments that users with write access posted after comment `commentId`, oldest first. A user whose
 * permission the token may not read counts as having none. If that leaves no reply, the forge's 403 error is thrown.
 */
export async function listRepliesAfter(forge: Forge, number: number, commentId: number): Promise<Reply[]> {
  const permissionErrors: Error[] = []
  const checkWriteAccess = (user: ForgeUser): Promise<boolean> =>
    forge.hasWriteAccess(user).catch((error) => {
      // Gitea tells a user who is no admin only their own permission, and GitHub requires push access.
      if (!hasHttpStatus(error, 403)) throw error
      logError(`read the permission of ${user.login}`, error)
      permissionErrors.push(error)
      return false
    })

  const writeAccessByLogin = new Map<string, boolean>()
  const replies: Reply[] = []
  for (const { id, author, text } of await forge.listComments(number)) {
    // Codeforge's comments are recognized by prefix and not by author, because the token's owner may reply too.
    if (id <= commentId || !author || isCodeforgeComment(text)) continue
    const hasWriteAccess = writeAccessByLogin.get(author.login) ?? (await checkWriteAccess(author))
    writeAccessByLogin.set(author.login, hasWriteAccess)
    if (hasWriteAccess) replies.push({ author: author.login, text: normalizeComment(text) })
  }
  if (replies.length === 0 && permissionErrors.length > 0) throw permissionErrors[0]
  return replies
}
