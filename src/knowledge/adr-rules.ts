import { ADR_STATUSES, ADR_TEMPLATE_PATH, type Adr, getFieldValues, REQUIRED_FIELDS } from "./adr-parser.ts"
import type { PathSet } from "./path-set.ts"
import { coerceToText } from "./yaml-values.ts"

/** A violation of the ADR format. `problem` and `fix` are complete sentences. */
export interface AdrProblem {
  readonly file: string
  /** A front matter key, "front matter" or "file name". */
  readonly field: string
  readonly problem: string
  readonly fix: string
}

type FieldProblem = Omit<AdrProblem, "file">
type RequiredField = (typeof REQUIRED_FIELDS)[number]
/** Keys are in lower case. */
type AdrsByStem = ReadonlyMap<string, readonly Adr[]>

const KEBAB_CASE_STEM = /^[a-z][a-z0-9]*(-[a-z0-9]+)*$/
const INVERSE_FIELDS = { supersedes: "superseded-by", "superseded-by": "supersedes" }
/** Records with these statuses may refer to code that does not exist. */
const INACTIVE_STATUSES: readonly Adr["status"][] = ["Superseded", "Deprecated", "Rejected"]
const FIXES_BY_FIELD: Record<RequiredField, string> = {
  title: "Give the decision in one line of text.",
  status: `Use one of ${ADR_STATUSES.join(", ")}.`,
  date: "Give the day of the decision, such as 2026-01-31.",
  deciders: "List who decided, such as [Platform team].",
  "code-refs": "List the files, directories or globs that the decision governs, or [] while there are none.",
}

function* checkFileName({ stem }: Adr, adrsByStem: AdrsByStem): Generator<FieldProblem> {
  const field = "file name"
  if (!KEBAB_CASE_STEM.test(stem)) {
    const fix = "Rename it in lower case with hyphens, such as use-postgres.md."
    yield { field, problem: "It is not kebab-case starting with a letter.", fix }
  }
  if ((adrsByStem.get(stem.toLowerCase())?.length ?? 0) > 1) {
    yield { field, problem: `It is not unique: another record is also named ${stem}.`, fix: "Rename one of them." }
  }
}

function hasValidValue(adr: Adr, field: RequiredField): boolean {
  if (field === "title") return coerceToText(adr.fields.title) !== ""
  if (field === "status") return adr.status !== undefined
  if (field === "date") return /\d/.test(coerceToText(adr.fields.date))
  return true
}

function* checkRequiredFields(adr: Adr): Generator<FieldProblem> {
  for (const field of REQUIRED_FIELDS) {
    const fix = FIXES_BY_FIELD[field]
    if (!(field in adr.fields)) {
      yield { field, problem: "It is missing.", fix }
    } else if (getFieldValues(adr, field).length === 0 && field !== "code-refs") {
      yield { field, problem: "It is empty.", fix }
    } else if (!hasValidValue(adr, field)) {
      yield { field, problem: `${JSON.stringify(adr.fields[field])} is not a ${field}.`, fix }
    }
  }
}

function* checkSupersedeLinks(adr: Adr, adrsByStem: AdrsByStem): Generator<FieldProblem> {
  if (adr.status === "Superseded" && getFieldValues(adr, "superseded-by").length === 0) {
    const fix = "Give the file stem of the record that replaces it, or use Deprecated."
    yield { field: "superseded-by", problem: "A Superseded record needs it.", fix }
  }
  for (const [field, inverseField] of Object.entries(INVERSE_FIELDS)) {
    for (const stem of getFieldValues(adr, field)) {
      const linkedAdr = adrsByStem.get(stem.toLowerCase())?.[0]
      if (!linkedAdr || linkedAdr === adr) {
        const fix = "Give the other record's file name, without its directory and without .md."
        yield { field, problem: `"${stem}" names no other record.`, fix }
        continue
      }
      const backlinks = getFieldValues(linkedAdr, inverseField).map((backlink) => backlink.toLowerCase())
      if (!backlinks.includes(adr.stem.toLowerCase())) {
        const fix = `Add "${inverseField}: ${adr.stem}" to ${linkedAdr.path}.`
        yield { field, problem: `${stem} does not link back.`, fix }
      }
    }
  }
}

function* checkCodeRefs(adr: Adr, projectPaths: PathSet): Generator<FieldProblem> {
  if (INACTIVE_STATUSES.includes(adr.status)) return
  for (const reference of getFieldValues(adr, "code-refs")) {
    if (projectPaths.hasMatch(reference)) continue
    const fix = "Give one path or glob per list item, relative to the repository root, or remove it."
    yield { field: "code-refs", problem: `"${reference}" matches no file.`, fix }
  }
}

function* checkFrontMatter(adr: Adr, adrsByStem: AdrsByStem, projectPaths: PathSet): Generator<FieldProblem> {
  const field = "front matter"
  if (adr.parseError) {
    const fix = "Quote any value that contains : * or @."
    yield { field, problem: `It is not valid YAML: ${adr.parseError}.`, fix }
  } else if (Object.keys(adr.fields).length === 0) {
    const fix = `Start the file with the block in ${ADR_TEMPLATE_PATH}, saved as UTF-8.`
    yield { field, problem: "It is missing.", fix }
  } else {
    yield* checkRequiredFields(adr)
    yield* checkSupersedeLinks(adr, adrsByStem)
    yield* checkCodeRefs(adr, projectPaths)
  }
}

/** Checks `adrs` against the ADR format. `projectPaths` are the files that `code-refs` may refer to. */
export function findAdrProblems(adrs: readonly Adr[], projectPaths: PathSet): AdrProblem[] {
  const adrsByStem = new Map<string, Adr[]>()
  for (const adr of adrs) {
    const stem = adr.stem.toLowerCase()
    adrsByStem.set(stem, [...(adrsByStem.get(stem) ?? []), adr])
  }
  return adrs.flatMap((adr) => {
    const problems = [...checkFileName(adr, adrsByStem), ...checkFrontMatter(adr, adrsByStem, projectPaths)]
    return problems.map((problem) => ({ file: adr.path, ...problem }))
  })
}
