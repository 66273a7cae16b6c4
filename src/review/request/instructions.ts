import { posix } from "node:path"
import { createTreeReader, resolveTreeSymlinks } from "../../git/index.ts"
import { isCredential } from "../../policy/index.ts"
import { formatBlockquote, formatList, getParentDirectories, getPaths, joinParagraphs } from "../../util/index.ts"
import type { ReviewContext } from "../review-context.ts"
import { formatPath } from "./diff.ts"

const FILE_NAME = "AGENTS.md"
const MAX_CHARACTERS = 16_000
const MAX_DIRECTORY_COUNT = 500
const MAX_LISTED_OMISSIONS = 10

/**
 * Quotes the AGENTS.md files above the changed files, as they were before the change, so that a change cannot rewrite
 * its own rules. opencode puts the root's in the system prompt, so that one is quoted only if the change edits it.
 */
export async function formatProjectInstructions({ session, target }: ReviewContext): Promise<string | undefined> {
  if (!target.code) return undefined
  const { from, entries } = target.code.change
  const changedPaths = getPaths(entries)
  const directories = [...new Set(changedPaths.flatMap(getParentDirectories))].slice(0, MAX_DIRECTORY_COUNT)
  const paths = directories.map((directory) => posix.join(directory, FILE_NAME))
  if (changedPaths.includes(FILE_NAME)) paths.unshift(FILE_NAME)

  // AGENTS.md is often a link to CLAUDE.md.
  const resolvedPaths = await resolveTreeSymlinks(session.checkout, from, paths)
  const readablePaths = resolvedPaths.filter((path) => !isCredential(path))

  const quotes: string[] = []
  const omittedPaths: string[] = []
  let remainingCharacters = MAX_CHARACTERS
  for (const [path, text] of await createTreeReader(session.checkout, from).read(readablePaths)) {
    if (text.length > remainingCharacters) {
      omittedPaths.push(formatPath(path))
      continue
    }
    remainingCharacters -= text.length
    quotes.push(`${formatPath(path)}\n${formatBlockquote(text)}`)
  }
  const omission = omittedPaths.length > 0 && `Too long to quote: ${formatList(omittedPaths, MAX_LISTED_OMISSIONS)}`
  return joinParagraphs(...quotes, omission)
}
