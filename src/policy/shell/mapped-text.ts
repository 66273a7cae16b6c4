import { quote } from "shlex"

/** A private-use character that stands for any text that is known only at run time, such as a command's output. */
export const UNKNOWN = "\uE000"

/** A string as a program will receive it, mapped back to its location in the command so that it can be edited. */
export interface MappedText {
  readonly value: string
  /** Edits the command so that `value.slice(start, end)` becomes `replacement`. Returns false if that is impossible. */
  replace(start: number, end: number, replacement: string): boolean
}

/** The quoting context of a fragment. `<<` is a here-document, and `<<'` one whose delimiter is quoted. */
export type Quoting = "" | "'" | '"' | "<<" | "<<'"

/** A part of an expanded word. `pos` and `end` are the offsets of the source text that produced `value`. */
export interface Fragment {
  readonly value: string
  readonly pos: number
  readonly end: number
  readonly quoting: Quoting
  /** A `verbatim` fragment can be edited at any offset, an `atomic` one only as a whole, a `computed` one not at all. */
  readonly kind: "verbatim" | "atomic" | "computed"
}

/** Wraps a `value` that has no location in the command, and so cannot be edited. */
export function createUnmappedText(value: string): MappedText {
  return { value, replace: () => false }
}

/** Like `String.slice`, keeping the mapping. */
export function sliceText(text: MappedText, from: number, to?: number): MappedText {
  return {
    value: text.value.slice(from, to),
    replace: (start, end, replacement) => text.replace(from + start, from + end, replacement),
  }
}

export function getValues(texts: readonly MappedText[]): string[] {
  return texts.map(({ value }) => value)
}

/** Joins `texts` with spaces, as `eval` and `echo` do. An edit must lie within one of them. */
export function joinTexts(texts: readonly MappedText[]): MappedText {
  return {
    value: getValues(texts).join(" "),
    replace(start, end, replacement) {
      let offset = 0
      for (const text of texts) {
        const containsRange = start >= offset && end <= offset + text.value.length
        if (containsRange) return text.replace(start - offset, end - offset, replacement)
        offset += text.value.length + 1
      }
      return false
    },
  }
}

/** Splits `text` at whitespace, keeping the mapping. */
export function splitFields(text: MappedText): MappedText[] {
  return [...text.value.matchAll(/\S+/g)].map((match) => sliceText(text, match.index, match.index + match[0].length))
}

/** Whether `value` has no part that is known only at run time. */
export function isKnown(value: string): boolean {
  return !value.includes(UNKNOWN)
}

/** Whether `pattern` could equal `name`, ignoring case. Everything from its first to last `*` or `UNKNOWN` is a wildcard. */
export function couldMatch(pattern: string, name: string): boolean {
  const [prefix = "", ...rest] = pattern.toLowerCase().split(/[\uE000*]/)
  const suffix = rest.at(-1)
  const lowerCaseName = name.toLowerCase()
  if (suffix === undefined) return prefix === lowerCaseName
  return lowerCaseName.startsWith(prefix) && lowerCaseName.slice(prefix.length).endsWith(suffix)
}

const ESCAPE_FUNCTIONS: Record<Quoting, (text: string) => string> = {
  "": quote,
  "'": (text) => text.replaceAll("'", "'\\''"),
  '"': (text) => text.replace(/["$`\\]/g, "\\$&"),
  "<<": (text) => text.replace(/[$`\\]/g, "\\$&"),
  "<<'": (text) => text,
}

/** Escapes `text` to replace a source range that starts in `startQuoting` and ends in `endQuoting`. */
function escapeReplacement(text: string, startQuoting: Quoting, endQuoting: Quoting): string {
  if (startQuoting === endQuoting) return ESCAPE_FUNCTIONS[startQuoting](text)
  // Close the first quote, and reopen the last.
  return startQuoting + quote(text) + endQuoting
}

/** Concatenates `fragments` into one text whose edits are escaped and applied to `source`. */
export function concatenateFragments(fragments: readonly Fragment[], source: MappedText): MappedText {
  const offsets: number[] = []
  let value = ""
  for (const fragment of fragments) {
    offsets.push(value.length)
    value += fragment.value
  }
  return {
    value,
    replace(start, end, replacement) {
      const firstIndex = offsets.findLastIndex((offset) => offset <= start)
      const lastIndex = offsets.findLastIndex((offset) => offset < end)
      const first = fragments[firstIndex]
      const last = fragments[lastIndex]
      if (!first || !last) return false
      if (fragments.slice(firstIndex, lastIndex + 1).some(({ kind }) => kind === "computed")) return false
      // The lengths of the parts of `first` and `last` that lie outside the replaced range.
      const prefixLength = start - (offsets[firstIndex] ?? 0)
      const suffixLength = (offsets[lastIndex] ?? 0) + last.value.length - end
      if ((prefixLength > 0 && first.kind === "atomic") || (suffixLength > 0 && last.kind === "atomic")) return false
      const escaped = escapeReplacement(replacement, first.quoting, last.quoting)
      return source.replace(first.pos + prefixLength, last.end - suffixLength, escaped)
    },
  }
}

/** The root of all mappings: a complete command line that collects edits. `value` remains the original text. */
export class EditableCommand implements MappedText {
  private readonly editsByStart = new Map<number, { end: number; replacement: string }>()

  constructor(readonly value: string) {}

  replace(start: number, end: number, replacement: string): boolean {
    this.editsByStart.set(start, { end, replacement })
    return true
  }

  /** Returns the command with all edits applied. Of two edits that overlap, only the leftmost applies. */
  getEditedText(): string {
    let result = ""
    let offset = 0
    for (const [start, { end, replacement }] of [...this.editsByStart].sort(([a], [b]) => a - b)) {
      if (start < offset) continue
      result += this.value.slice(offset, start) + replacement
      offset = end
    }
    return result + this.value.slice(offset)
  }
}
