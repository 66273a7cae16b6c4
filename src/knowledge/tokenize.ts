import { stemmer } from "stemmer"
import { BoundedMap } from "../util/index.ts"

/** Scripts that are written without spaces between words. */
const UNSPACED_SCRIPTS = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}"
/** Matches a word, or captures a run of an unspaced script. Runs are short because `Intl.Segmenter` is superlinear. */
const WORD_OR_UNSPACED_RUN = new RegExp(
  `([${UNSPACED_SCRIPTS}]{1,200})|(?:(?![${UNSPACED_SCRIPTS}])[\\p{L}\\p{M}\\p{N}]){1,100}`,
  "gu",
)
const CAMEL_CASE_BOUNDARY = /(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u
const STOP_WORDS = new Set([
  ..."a an and are as at be by do for how in is it of on or that the this to was we what why with".split(" "),
  ..."的 了 是 在 和".split(" "),
])

const MAX_CACHED_STEMS = 20_000

// Most words recur, and stemming one costs more than the rest of tokenizing it.
const stemsByWord = new BoundedMap<string, string>(MAX_CACHED_STEMS)
// Created on first use, because loading its data takes tens of milliseconds.
let segmenter: Intl.Segmenter | undefined

function segmentWords(text: string): string[] {
  segmenter ??= new Intl.Segmenter("zh", { granularity: "word" })
  return Array.from(segmenter.segment(text), ({ segment }) => segment)
}

/** Returns `word` in lower case, followed by its parts if it is in camel case. */
function expandCamelCase(word: string): string[] {
  const lowerCaseWord = word.toLowerCase()
  if (lowerCaseWord === word) return [word]
  const parts = word.split(CAMEL_CASE_BOUNDARY).map((part) => part.toLowerCase())
  return [...new Set([lowerCaseWord, ...parts])]
}

function stemWord(word: string): string {
  const cachedStem = stemsByWord.get(word)
  if (cachedStem !== undefined) return cachedStem
  // Porter's algorithm stems "deploy" to "deploi" but "deployment" to "deploy". Restoring the y makes them match.
  const stem = stemmer(word).replace(/(?<=[aeou])i$/, "y")
  stemsByWord.set(word, stem)
  return stem
}

/** Returns the stemmed search terms of `text`, without stop words. `getURL` yields "geturl", "get" and "url". */
export function tokenizeText(text: string): string[] {
  const words: string[] = []
  for (const [match, unspacedRun] of text.normalize("NFKC").matchAll(WORD_OR_UNSPACED_RUN)) {
    words.push(...(unspacedRun ? segmentWords(unspacedRun) : expandCamelCase(match)))
  }
  return words.filter((word) => !STOP_WORDS.has(word)).map(stemWord)
}
