import { posix } from "node:path"
import type { FileReader } from "../git/index.ts"
import { getErrorMessage, parseMarkdown, readFrontMatterSource, toSingleLine } from "../util/index.ts"
import { coerceToList, coerceToText, normalizeMapping } from "./yaml-values.ts"

export const ADR_DIRECTORY = "docs/adr"
export const ADR_TEMPLATE_PATH = `${ADR_DIRECTORY}/template.md`
export const REQUIRED_FIELDS = ["title", "status", "date", "deciders", "code-refs"] as const
export const ADR_STATUSES = ["Proposed", "Implementing", "Accepted", "Superseded", "Deprecated", "Rejected"] as const

/** An architecture decision record. */
export interface Adr {
  /** Relative to the repository root. */
  readonly path: string
  /** The file name without its extension. Records refer to each other by it. */
  readonly stem: string
  /** The `title` field, or else the first heading, or else `stem`. */
  readonly title: string
  /** Absent if the `status` field is missing or invalid. */
  readonly status?: (typeof ADR_STATUSES)[number]
  /** The front matter, with normalized keys. */
  readonly fields: Record<string, unknown>
  readonly body: string
  /** The first line of the YAML parser's error, if the front matter is invalid. */
  readonly parseError?: string
}

/** Whether `path`, a file in the ADR directory, is a record: Markdown other than a README or the template. */
export function isAdrPath(path: string): boolean {
  return /\.md$/i.test(path) && !/\/(readme|template)\.md$/i.test(path)
}

function parseFrontMatter(text: string): Pick<Adr, "fields" | "body" | "parseError"> {
  try {
    const { data, body } = parseMarkdown(text)
    return { fields: normalizeMapping(data), body }
  } catch (error) {
    return { fields: {}, body: text, parseError: getErrorMessage(error).replace(/:?\n.*/s, "") }
  }
}

/** Parses the record at `path` from its `text`. Invalid front matter sets `parseError` and does not throw. */
export function parseAdr(path: string, text: string): Adr {
  const { fields, body, parseError } = parseFrontMatter(text)
  const stem = posix.parse(path).name
  const title = toSingleLine(coerceToText(fields.title) || /^# (.+)/m.exec(body)?.[1] || stem)
  const status = ADR_STATUSES.find((name) => name.toLowerCase() === coerceToText(fields.status).toLowerCase())
  return { path, stem, title, status, fields, body, parseError }
}

/** Returns the items of a front matter `field` as text. An item that is not a scalar is returned as JSON. */
export function getFieldValues(adr: Adr, field: string): string[] {
  return coerceToList(adr.fields[field]).map((value) => coerceToText(value) || JSON.stringify(value))
}

/** Whether the project uses Codeforge's ADR format, which is the case if its template has every required field. */
export async function hasCodeforgeAdrTemplate(files: FileReader): Promise<boolean> {
  const template = (await files.read([ADR_TEMPLATE_PATH])).get(ADR_TEMPLATE_PATH) ?? ""
  // Placeholders often make a template's front matter invalid YAML, so only the key on each line is read.
  const lines = readFrontMatterSource(template).split("\n")
  const fields = normalizeMapping(Object.fromEntries(lines.map((line) => line.split(":"))))
  return REQUIRED_FIELDS.every((field) => field in fields)
}

export async function readAdrs(files: FileReader): Promise<Adr[]> {
  const paths = (await files.list(ADR_DIRECTORY)).filter(isAdrPath)
  const textsByPath = await files.read(paths)
  return [...textsByPath].map(([path, text]) => parseAdr(path, text))
}
