import { mkdir, readFile, writeFile } from "node:fs/promises"
import { join } from "node:path"
import type { FileReader } from "../git/index.ts"
import {
  CodeforgeError,
  getParentDirectories,
  listDirectory,
  lstatIfExists,
  resolvePackagePath,
  toSingleLine,
} from "../util/index.ts"
import { ADR_DIRECTORY, ADR_TEMPLATE_PATH, getFieldValues, hasCodeforgeAdrTemplate, readAdrs } from "./adr-parser.ts"
import { type AdrProblem, findAdrProblems } from "./adr-rules.ts"
import { PathSet } from "./path-set.ts"

export interface ApplicableAdr {
  readonly path: string
  readonly title: string
  /** The record's body, without front matter. */
  readonly text: string
}

async function checkAllAdrs(files: FileReader): Promise<AdrProblem[]> {
  const [adrs, projectPaths] = await Promise.all([readAdrs(files), files.list()])
  return findAdrProblems(adrs, new PathSet(projectPaths))
}

/** Returns the problems in the project's decision records, or `undefined` if it does not use Codeforge's format. */
export async function validateAdrs(files: FileReader): Promise<AdrProblem[] | undefined> {
  return (await hasCodeforgeAdrTemplate(files)) ? checkAllAdrs(files) : undefined
}

/**
 * Like `validateAdrs(after)`, without the problems that `before` also has. `before` is checked even if it lacks the
 * template, so that a change that adopts the format is not blamed for older records.
 */
export async function findNewAdrProblems(before: FileReader, after: FileReader): Promise<AdrProblem[] | undefined> {
  const problems = await validateAdrs(after)
  if (!problems?.length) return problems
  const existingProblems = new Set((await checkAllAdrs(before)).map(formatAdrProblem))
  return problems.filter((problem) => !existingProblems.has(formatAdrProblem(problem)))
}

/** Formats a problem as one line. */
export function formatAdrProblem({ file, field, problem, fix }: AdrProblem): string {
  return toSingleLine(`${file}: ${field}: ${problem} ${fix}`)
}

/** Returns the Accepted decision records whose `code-refs` match any of `changedPaths`. */
export async function findApplicableAdrs(files: FileReader, changedPaths: readonly string[]): Promise<ApplicableAdr[]> {
  if (!(await hasCodeforgeAdrTemplate(files))) return []
  const changedPathSet = new PathSet(changedPaths)
  return (await readAdrs(files))
    .filter((adr) => adr.status === "Accepted")
    .filter((adr) => getFieldValues(adr, "code-refs").some((reference) => changedPathSet.hasMatch(reference)))
    .map(({ path, title, body }) => ({ path, title, text: body }))
}

/** Creates the README and the template in `projectRoot`'s ADR directory, if missing. Returns the created paths. */
export async function scaffoldAdrDirectory(projectRoot: string): Promise<string[]> {
  const nonDirectoryPath = getParentDirectories(ADR_TEMPLATE_PATH).find(
    (path) => lstatIfExists(join(projectRoot, path))?.isDirectory() === false,
  )
  if (nonDirectoryPath) {
    throw new CodeforgeError("NOT_A_DIRECTORY", `Nothing was added: ${nonDirectoryPath} is a symlink or a file.`, {
      hint: "Make it a directory, then run /adr-init again.",
    })
  }
  const sourceDirectory = resolvePackagePath("assets", "adr")
  const adrDirectory = join(projectRoot, ADR_DIRECTORY)
  await mkdir(adrDirectory, { recursive: true })
  // Case is ignored, because README.md and readme.md cannot both be checked out on macOS or Windows.
  const existingNames = new Set(listDirectory(adrDirectory).map((name) => name.toLowerCase()))
  const missingNames = listDirectory(sourceDirectory).filter((name) => !existingNames.has(name.toLowerCase()))
  for (const name of missingNames) {
    await writeFile(join(adrDirectory, name), await readFile(join(sourceDirectory, name)), { flag: "wx" })
  }
  return missingNames.map((name) => `${ADR_DIRECTORY}/${name}`)
}
