import { join } from "node:path"
import { listUntrackedMatches } from "../git/index.ts"
import { createGlobMatcher, readTextIfExists } from "../util/index.ts"

/** What a checkout's .worktreeinclude asks for. Paths are relative to the checkout. */
export interface IncludeRules {
  /** The untracked files and directories that it names. */
  readonly includedPaths: ReadonlySet<string>
  /** Whether the last pattern that matches `path` starts with `!`. Undefined if no pattern does. */
  readonly isExcluded?: (path: string) => boolean
}

/** Reads the .worktreeinclude of `checkout`. Without one, nothing is included or excluded. */
export async function readIncludeRules(checkout: string): Promise<IncludeRules> {
  const file = join(checkout, ".worktreeinclude")
  const text = readTextIfExists(file)
  if (text === undefined) return { includedPaths: new Set() }
  const includedPaths = new Set(await listUntrackedMatches(checkout, file))
  const rules = text
    .split("\n")
    .map((line) => /^(!?)([^#!].*?)\s*$/.exec(line.trimStart()))
    .filter((match) => match !== null)
    .map(([, negation, pattern = ""]) => ({ isNegated: negation === "!", isMatch: createGlobMatcher([pattern]) }))
  if (!rules.some(({ isNegated }) => isNegated)) return { includedPaths }
  return { includedPaths, isExcluded: (path) => rules.findLast(({ isMatch }) => isMatch(path))?.isNegated ?? false }
}
