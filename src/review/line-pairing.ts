// Pairs removed lines with equal added lines, to tell an edit from a move or a change of indentation.
import type { DiffLine } from "../git/index.ts"

/** Returns a function that pairs a line with an equal one of `candidates`, each at most once, and returns whether it could. */
export function createLinePairer(candidates: readonly DiffLine[]): (line: DiffLine) => boolean {
  const countsByText = new Map<string, number>()
  for (const { text } of candidates) countsByText.set(text.trim(), (countsByText.get(text.trim()) ?? 0) + 1)
  return ({ text }) => {
    const count = countsByText.get(text.trim()) ?? 0
    if (count > 0) countsByText.set(text.trim(), count - 1)
    return count > 0
  }
}

/** Returns the non-blank `lines` on `side` that have no equal on the other side. */
export function findUnpairedLines(lines: readonly DiffLine[], side: "added" | "removed"): DiffLine[] {
  const otherSide = side === "added" ? "removed" : "added"
  const tryPairLine = createLinePairer(lines.filter(({ kind }) => kind === otherSide))
  return lines.filter((line) => line.kind === side && line.text.trim() !== "" && !tryPairLine(line))
}
