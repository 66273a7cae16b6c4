// The repositories that benchmarks run on, and generators for file contents.
import { execFileSync } from "node:child_process"
import { basename, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import type { createHarness } from "../tests/helpers/harness.ts"
import { createTempDirectory, openDirectory } from "../tests/helpers/repo.ts"

export type GitDirectory = ReturnType<typeof openDirectory>
export type TestHarness = Awaited<ReturnType<typeof createHarness>>
export type FileContents = Record<string, string>

export interface Project {
  readonly label: string
  /** The tracked text files from which edits are chosen. */
  readonly paths: readonly string[]
  readonly fileCount: number
  /** Creates a new checkout, so that no benchmark inherits another's commits, sessions or pooled worktrees. */
  clone(): Promise<GitDirectory>
}

/** Matches the `git ls-tree` entry of a regular source file, and captures its path. */
const SOURCE_FILE_ENTRY = /^100644 [^\t]+\t([^.].*\.(?:[jt]sx?|py|go|rs|[ch]|java|md))$/
const LINES_PER_FILE = 30
const RACY_INDEX_DELAY_MS = 1100

let generatedFileCount = 0

/** Returns `lineCount` lines of source code that differ from every earlier result. */
export function generateSource(lineCount = LINES_PER_FILE): string {
  const name = `value${++generatedFileCount}`
  const formatLine = (index: number) => `export const ${name}_${index} = combine(${index}, "item")
`
  return Array.from({ length: lineCount }, (_, index) => formatLine(index)).join("")
}

/** Returns `count` paths below `root`, with 20 files per directory and 20 directories per package. */
export function generatePaths(root: string, count: number): string[] {
  return Array.from(
    { length: count },
    (_, index) => `${root}/package${Math.floor(index / 400)}/module${Math.floor(index / 20)}/file${index}.ts`,
  )
}

export function generateFiles(paths: readonly string[], lineCount?: number): FileContents {
  return Object.fromEntries(paths.map((path) => [path, generateSource(lineCount)]))
}

/** Returns new contents for `count` of the project's files, evenly spaced in its tree. */
export function generateEdits({ paths }: Project, count: number): FileContents {
  return generateFiles(paths.filter((_, index) => index % Math.ceil(paths.length / count) === 0))
}

/**
 * Rewrites the index in a later second than the files were written. Until then git rereads every "racily clean" file,
 * a cost that a checkout in daily use does not have.
 */
export async function refreshIndex(directory: GitDirectory): Promise<void> {
  await sleep(RACY_INDEX_DELAY_MS)
  directory.git("update-index", "-q", "--refresh", "--force-write-index")
}

function createProject(source: string, labelPrefix: string): Project {
  const entries = openDirectory(source).git("ls-tree", "-r", "-z", "HEAD").split("\0").filter(Boolean)
  const paths = entries.flatMap((entry) => SOURCE_FILE_ENTRY.exec(entry)?.[1] ?? [])
  return {
    label: `${labelPrefix}${entries.length.toLocaleString("en")} files`,
    paths,
    fileCount: entries.length,
    async clone() {
      const repo = openDirectory(createTempDirectory("repo-"))
      // Automatic gc would run in the background of whichever side of a comparison triggered it.
      repo.git("clone", "-q", "--config", "gc.auto=0", "--config", "maintenance.auto=false", source, ".")
      repo.git("checkout", "-qB", "main")
      repo.git("remote", "remove", "origin")
      await refreshIndex(repo)
      return repo
    },
  }
}

/** Returns a project with `fileCount` generated files in one commit. */
export function generateProject(fileCount: number): Project {
  const source = openDirectory(createTempDirectory("source-"))
  const formatData = (text: string): string => `data ${text.length}\n${text}\n`
  const files = Object.entries({
    ".gitignore": "node_modules/\n",
    ...generateFiles(generatePaths("src", fileCount - 1)),
  })
  const input = [
    `commit refs/heads/main\ncommitter A User <user@example.com> 1700000000 +0000\n${formatData("Start")}`,
    ...files.map(([path, text]) => `M 100644 inline ${path}\n${formatData(text)}`),
  ].join("")
  source.git("init", "-q", "--bare", "-b", "main")
  execFileSync("git", ["fast-import", "--quiet"], { cwd: source.path, input })
  return createProject(source.path, "")
}

/** Returns a project based on a copy of the repository at `path`. The copy shares no files with it. */
export function copyProject(path: string): Project {
  const source = openDirectory(createTempDirectory("source-"))
  source.git("clone", "-q", "--bare", "--no-local", resolve(path), ".")
  return createProject(source.path, `${basename(resolve(path))}, `)
}

/** Returns a project with one in `divisor` of the files of `project`, and all those in its root directory. */
export async function sampleProject(project: Project, divisor: number): Promise<Project> {
  const repo = await project.clone()
  const paths = repo.git("ls-files", "-z").split("\0")
  const input = paths.filter((path, index) => path.includes("/") && index % divisor !== 0).join("\0")
  execFileSync("git", ["update-index", "--force-remove", "-z", "--stdin"], { cwd: repo.path, input })
  repo.git("commit", "-qm", "Keep a sample")
  return createProject(repo.path, "A sample, ")
}
