import { join } from "node:path"
import { z } from "zod"
import { JsonLinesLog } from "../storage/index.ts"
import { toSingleLine } from "../util/index.ts"

const MAX_LESSON_LENGTH = 2000

const lessonSchema = z.object({
  kind: z.enum(["fixed", "blocked", "dismissed"]),
  text: z.string(),
  paths: z.array(z.string()),
})

/** The outcome of an earlier review, stored for later reviews and searches. */
export interface Lesson {
  /** `fixed`: a finding that was fixed. `blocked`: the reason for a `BLOCK` verdict. `dismissed`: a false positive. */
  readonly kind: "fixed" | "blocked" | "dismissed"
  readonly text: string
  /** The files that it concerns. */
  readonly paths: readonly string[]
}

export function openLessonLog(stateDirectory: string): JsonLinesLog<Lesson> {
  return new JsonLinesLog<Lesson>(join(stateDirectory, "lessons.jsonl"), lessonSchema)
}

/** Appends a lesson to the repository's log, as one line of at most 2,000 characters. Ignores blank text. */
export function recordLesson(stateDirectory: string, { kind, text, paths }: Lesson): void {
  const storedText = toSingleLine(text).slice(0, MAX_LESSON_LENGTH)
  if (storedText) openLessonLog(stateDirectory).append({ kind, text: storedText, paths })
}

/** Returns the recorded lessons, newest first. Lessons with the same text are merged, with the union of their paths. */
export function readLessons(stateDirectory: string): Lesson[] {
  const lessonsByText = new Map<string, { kind: Lesson["kind"]; paths: Set<string> }>()
  for (const { kind, text, paths } of openLessonLog(stateDirectory).read().reverse()) {
    const lesson = lessonsByText.get(text) ?? { kind, paths: new Set() }
    for (const path of paths) lesson.paths.add(path)
    lessonsByText.set(text, lesson)
  }
  return [...lessonsByText].map(([text, { kind, paths }]) => ({ kind, text, paths: [...paths] }))
}

/** Returns the distinct list items under `## Lessons`, each as one line that includes its nested items. */
export function parseProjectLessons(markdown: string): string[] {
  const withoutCodeBlocks = markdown.replace(/^(```|~~~).*?^\1/gms, "")
  const sections = withoutCodeBlocks.split(/^#{1,2}[ \t]+/m).filter((section) => /^lessons\b/i.test(section))
  const items = sections.flatMap((section) => section.split(/^ ?(?:[-*+]|\d+[.)])[ \t]+/m).slice(1))
  // A heading or an unindented paragraph ends an item.
  const lessons = items.map((item) => toSingleLine(item.split(/\n#|\n\n(?=\S)/)[0] ?? ""))
  return [...new Set(lessons)].filter(Boolean)
}

/** Returns the words of `text` that look like paths or globs. A bare file name becomes a glob for any directory. */
export function extractPathReferences(text: string): string[] {
  const codeSpans = text.match(/(?<=`)[^`\s]+(?=`)/g) ?? []
  const words = text.replaceAll("**", "").match(/[\w*.@/-]+/g) ?? []
  const pathLikeWords = words.filter((word) => /\/|\.\w/.test(word))
  const names = [...codeSpans, ...pathLikeWords]
    .map((name) => name.replace(/\.$/, ""))
    .filter((name) => /\w/.test(name))
  return [...new Set(names)].map((name) => (name.includes("/") ? name : `**/${name}`))
}
