import { readFileSync } from "node:fs"
import { join } from "node:path"
import { parse as parseYaml } from "yaml"
import { findSymlinkInPath } from "../git/index.ts"
import {
  CodeforgeError,
  computeSha256,
  decodeText,
  type FoundFile,
  formatBlockquote,
  formatBulletList,
  formatCount,
  getErrorMessage,
  joinParagraphs,
  listDirectory,
  toSingleLine,
  walkFiles,
} from "../util/index.ts"
import { clearCheckboxes, parseTasks, type Task } from "./tasks.ts"
import { coerceToList, coerceToText, normalizeMapping } from "./yaml-values.ts"

const SPECS_DIRECTORY = ".codeforge/specs"
const HANDOFF_FILE = "handoff.yaml"
const TASKS_FILE = "tasks.md"
const SLUG_PATTERN = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_. -]{0,99}$/u
/** The limit for handoff.yaml and tasks.md, whose content goes into prompts. */
const MAX_PARSED_FILE_BYTES = 200_000
/** The limit for the spec's other files, which are only hashed. */
const MAX_HASHED_FILE_BYTES = 50_000_000
const HANDOFF_FORMAT_HINT =
  "Give needs and acceptance as lists whose items look like `- { id: A1, text: Totals include tax }`."

export interface Requirement {
  readonly id: string
  readonly text: string
}

export interface Spec {
  /** The name of its directory in .codeforge/specs/. */
  readonly slug: string
  readonly needs: readonly Requirement[]
  readonly acceptance: readonly Requirement[]
  readonly tasks: readonly Task[]
  /** A hash of every file in the spec's directory. Checkbox states, byte order marks and line endings do not count. */
  readonly digest: string
}

function createIrregularFileError(path: string): CodeforgeError {
  return new CodeforgeError("INVALID_SPEC", `${path} is a symlink or a special file, which a spec cannot use.`, {
    hint: "Replace it with a copy of its content.",
  })
}

function isParsedFile(name: string): boolean {
  return [HANDOFF_FILE, TASKS_FILE].includes(name.toLowerCase())
}

/** Reads `entry`, which must be a regular file within the size limit. `specDirectory` only appears in errors. */
function readSpecFile(specDirectory: string, entry: FoundFile): Buffer {
  const path = `${specDirectory}/${entry.name}`
  if (!entry.stats.isFile()) throw createIrregularFileError(path)
  const maxBytes = isParsedFile(entry.name) ? MAX_PARSED_FILE_BYTES : MAX_HASHED_FILE_BYTES
  if (entry.stats.size <= maxBytes) return readFileSync(entry.file)
  throw new CodeforgeError("LIMIT_EXCEEDED", `${path} is larger than ${formatCount(maxBytes, "byte")}.`, {
    hint: "Shorten or split the spec.",
  })
}

function normalizeForDigest(fileName: string, bytes: Buffer): string {
  if (fileName.toLowerCase() === TASKS_FILE) return clearCheckboxes(decodeText(bytes))
  // Latin-1 preserves every byte of a binary file, whereas UTF-8 decodes all invalid bytes to U+FFFD.
  const content = bytes.toString("latin1")
  return content.replace(/^\xEF\xBB\xBF/, "").replaceAll("\r\n", "\n")
}

/** Validates and returns the list under `key`. `path` only appears in errors. */
function parseRequirements(handoff: Record<string, unknown>, key: string, path: string): Requirement[] {
  if (!(key in handoff))
    throw new CodeforgeError("INVALID_SPEC", `${path} has no ${key}.`, { hint: HANDOFF_FORMAT_HINT })
  const seenIds = new Set<string>()
  return coerceToList(handoff[key]).map((item, index) => {
    const fields = normalizeMapping(item)
    const id = toSingleLine(coerceToText(fields.id))
    const text = coerceToText(fields.text)
    if (!id || !text) {
      throw new CodeforgeError("INVALID_SPEC", `${path}: item ${index + 1} of ${key} lacks an id or a text.`, {
        hint: HANDOFF_FORMAT_HINT,
      })
    }
    if (seenIds.has(id)) {
      throw new CodeforgeError("INVALID_SPEC", `${path}: ${key} uses the id ${id} twice.`, {
        hint: "Give each item a unique id.",
      })
    }
    seenIds.add(id)
    return { id, text }
  })
}

function parseHandoff(text: string, path: string): Record<string, unknown> {
  try {
    // The failsafe schema reads every scalar as a string, so the id 1.10 does not become 1.1.
    return normalizeMapping(parseYaml(text, { schema: "failsafe", logLevel: "error" }))
  } catch (error) {
    throw new CodeforgeError("INVALID_SPEC", `${path} is not valid YAML.`, {
      hint: "Correct it, then try again.",
      details: [getErrorMessage(error).trim()],
      cause: error,
    })
  }
}

/** Reads and validates the spec named `slug` in the user's `checkout`. */
export async function readSpec(checkout: string, slug: string): Promise<Spec> {
  if (!SLUG_PATTERN.test(slug)) {
    throw new CodeforgeError("INVALID_ARGUMENT", `"${toSingleLine(slug)}" is not a valid spec name.`, {
      hint: `Give the name of a directory in ${SPECS_DIRECTORY}/, without a path.`,
    })
  }
  const specDirectory = `${SPECS_DIRECTORY}/${slug}`
  const symlinkPath = findSymlinkInPath(checkout, specDirectory)
  if (symlinkPath) throw createIrregularFileError(symlinkPath)

  const fileHashes: string[] = []
  const textsByName = new Map<string, string>()
  for (const entry of walkFiles(join(checkout, specDirectory))) {
    const bytes = readSpecFile(specDirectory, entry)
    fileHashes.push(`${computeSha256(normalizeForDigest(entry.name, bytes))} ${entry.name}\0`)
    if (isParsedFile(entry.name)) textsByName.set(entry.name.toLowerCase(), decodeText(bytes))
  }

  const handoffPath = `${specDirectory}/${HANDOFF_FILE}`
  const handoffText = textsByName.get(HANDOFF_FILE)
  if (handoffText === undefined) {
    const otherSlugs = listDirectory(join(checkout, SPECS_DIRECTORY)).filter((name) => name !== slug)
    throw new CodeforgeError("SPEC_NOT_FOUND", `${handoffPath} was not found in the user's checkout.`, {
      hint: otherSlugs.length > 0 ? "Add it, or name one of the specs above." : "Add it, or omit the spec.",
      details: otherSlugs,
    })
  }
  const handoff = parseHandoff(handoffText, handoffPath)
  return {
    slug,
    needs: parseRequirements(handoff, "needs", handoffPath),
    acceptance: parseRequirements(handoff, "acceptance", handoffPath),
    tasks: parseTasks(textsByName.get(TASKS_FILE) ?? ""),
    digest: computeSha256(fileHashes.join("")),
  }
}

/** Formats a spec as Markdown for a prompt, without a heading. The spec's own text is in block quotes. */
export function formatSpec({ slug, needs, acceptance, tasks }: Spec): string {
  const formatSection = (label: string, items: string[]) =>
    items.length > 0 ? `${label}:\n${formatBlockquote(formatBulletList(items))}` : undefined
  const formatRequirement = ({ id, text }: Requirement) => `${id}: ${text}`
  const formatTask = ({ text, isDone }: Task) => `[${isDone ? "x" : " "}] ${text}`
  return joinParagraphs(
    `From ${SPECS_DIRECTORY}/${slug}/`,
    formatSection("Needs", needs.map(formatRequirement)),
    formatSection("Acceptance criteria", acceptance.map(formatRequirement)),
    formatSection("Tasks", tasks.map(formatTask)),
  )
}
