import { join } from "node:path"
import {
  BoundedMap,
  CodeforgeError,
  createGlobMatcher,
  getErrorMessage,
  listDirectory,
  type Markdown,
  parseMarkdown,
  readTextIfExists,
  resolvePackagePath,
  toSingleLine,
} from "../util/index.ts"
import { hasDependency } from "./dependencies.ts"

/** Review guidelines for one language or kind of target. */
export interface Profile {
  readonly name: string
  readonly text: string
}

export interface ProfileQuery {
  /** The value of `review_target`, not validated. */
  readonly selector: string | undefined
  /** The changed files. */
  readonly paths: readonly string[]
  /** The user's checkout, never a worktree: a session must not control its own review criteria. */
  readonly checkout: string
  /** opencode's global configuration directory. */
  readonly configDirectory: string
}

export interface ProfileSelection {
  readonly profiles: Profile[]
  /** One line for an unknown selector and for each missing profile. */
  readonly warnings: string[]
}

/** Maps a profile's name to its file. */
type ProfileFiles = ReadonlyMap<string, string>

const MAX_CACHED_PROFILES = 200
const PROFILE_DIRECTORY = "review-profiles"
/** Excludes dotfiles, such as editors' lock files and macOS resource forks. */
const PROFILE_FILE_NAME = /^[^.].*\.md$/i
const DEFAULT_PROFILE = "code"
const PROFILES_BY_SELECTOR: ReadonlyMap<string, readonly string[]> = new Map([
  ["code:typescript", [DEFAULT_PROFILE, "code-typescript"]],
  ["code:python", [DEFAULT_PROFILE, "code-python"]],
  ["code:csharp", [DEFAULT_PROFILE, "code-csharp"]],
  ["code:lua", [DEFAULT_PROFILE, "code-lua"]],
  ["code:c", [DEFAULT_PROFILE, "code-c"]],
  ["code:csharp-lua-c", [DEFAULT_PROFILE, "code-csharp", "code-lua", "code-c"]],
  ["plan_only", ["plan-only"]],
  ["decision_only", ["decision-only"]],
  ["adr", ["adr"]],
  ["docs", ["docs"]],
])

/**
 * Loads the profiles that `selector` names or, by default, those that match `paths`. The checkout overrides
 * `configDirectory`, which overrides the package. Throws INVALID_PROFILE if a profile that could apply is malformed.
 */
export function selectProfiles({ selector, paths, checkout, configDirectory }: ProfileQuery): ProfileSelection {
  const bundledFiles = listProfileFiles(resolvePackagePath())
  const files = new Map([...bundledFiles, ...listProfileFiles(configDirectory), ...listProfileFiles(checkout)])
  const selectedNames = PROFILES_BY_SELECTOR.get(selector ?? DEFAULT_PROFILE)
  const requestedNames = selectedNames ?? [
    DEFAULT_PROFILE,
    ...findMatchingProfiles({ paths, checkout }, files, bundledFiles),
  ]

  const warnings = requestedNames
    .filter((name) => !files.has(name))
    .map((name) => `⚠ The profile '${name}' is missing, so '${DEFAULT_PROFILE}' was used instead.`)
  if (selector && selector !== DEFAULT_PROFILE && !selectedNames) {
    const knownSelectors = [DEFAULT_PROFILE, ...PROFILES_BY_SELECTOR.keys()].join(", ")
    warnings.push(
      `⚠ review_target='${toSingleLine(selector)}' is unknown, so '${DEFAULT_PROFILE}' was used. Known: ${knownSelectors}.`,
    )
  }
  const names = new Set(requestedNames.map((name) => (files.has(name) ? name : DEFAULT_PROFILE)))
  return { profiles: [...names].map((name) => loadProfile(name, files.get(name))), warnings }
}

function listProfileFiles(rootDirectory: string): ProfileFiles {
  const directory = join(rootDirectory, PROFILE_DIRECTORY)
  const fileNames = listDirectory(directory).filter((fileName) => PROFILE_FILE_NAME.test(fileName))
  return new Map(
    fileNames.map((fileName) => [fileName.slice(0, -".md".length).toLowerCase(), join(directory, fileName)]),
  )
}

/**
 * Returns the names of the profiles whose globs match one of `paths`, in a project that has one of the profile's
 * `dependencies` if it lists any. An override without globs inherits both conditions from the bundled profile.
 */
function findMatchingProfiles(
  { paths, checkout }: Pick<ProfileQuery, "paths" | "checkout">,
  files: ProfileFiles,
  bundledFiles: ProfileFiles,
): string[] {
  return [...files.keys()].filter((name) => {
    const file = readProfileGlobs(files.get(name)) ? files.get(name) : bundledFiles.get(name)
    const matchingPaths = paths.filter(createGlobMatcher(readProfileGlobs(file) ?? []))
    if (!file || matchingPaths.length === 0) return false
    const dependencies = readProfileDependencies(file)
    return dependencies.length === 0 || hasDependency(checkout, matchingPaths, dependencies)
  })
}

function readProfileDependencies(file: string): string[] {
  const { dependencies } = readProfileFile(file).data
  const names: unknown[] = [dependencies ?? []].flat()
  if (names.every((name): name is string => typeof name === "string" && /^[\w@/-]+$/.test(name))) return names
  throw createInvalidProfileError(
    file,
    `'dependencies' must be a list of names without dots or spaces, not ${JSON.stringify(dependencies)}.`,
  )
}

/** Returns `paths` from the front matter of `file`, or `undefined` if there is no such file or key. */
function readProfileGlobs(file: string | undefined): string[] | undefined {
  if (!file) return undefined
  const { data } = readProfileFile(file)
  const key = Object.keys(data).find((name) => /^(path|glob)s?$/i.test(name))
  if (!key) return undefined
  if (key.toLowerCase() !== "paths") throw createInvalidProfileError(file, `The key is 'paths', not '${key}'.`)
  const globs: unknown[] = [data[key]].flat()
  if (!globs.every(isGlob)) {
    throw createInvalidProfileError(file, `'paths' must be a list of globs, not ${JSON.stringify(data[key])}.`)
  }
  return globs.map((glob) => glob.trim())
}

/** Rejects several globs in one string, Windows paths and curly quotes, which would silently match nothing. */
function isGlob(value: unknown): value is string {
  return typeof value === "string" && /[^\s!]/.test(value) && !/[,;]\s|\\[\w*]|[“”‘’]/.test(value)
}

function loadProfile(name: string, file: string | undefined): Profile {
  if (!file) {
    throw new CodeforgeError("INVALID_PROFILE", `The review profile '${name}' is missing.`, {
      hint: "Reinstall Codeforge, then try again.",
    })
  }
  const { body } = readProfileFile(file)
  if (!body) throw createInvalidProfileError(file, "It has no text for the reviewer.")
  return { name, text: body }
}

/** By the text of a file. Each round of a merge reads every profile's front matter, and YAML is slow to parse. */
const parsedProfiles = new BoundedMap<string, Markdown>(MAX_CACHED_PROFILES)

function readProfileFile(file: string): Markdown {
  try {
    const text = readTextIfExists(file)
    if (text === undefined) throw new Error("It is a broken symbolic link.")
    if (text.includes("\0")) throw new Error("It is not UTF-8 text.")
    const markdown = parsedProfiles.get(text) ?? parseMarkdown(text.replaceAll("\r", "\n"))
    parsedProfiles.set(text, markdown)
    if (markdown.data.constructor !== Object) throw new Error("Its front matter is not made of `key: value` lines.")
    return markdown
  } catch (error) {
    throw createInvalidProfileError(file, getErrorMessage(error).trim(), error)
  }
}

function createInvalidProfileError(file: string, reason: string, cause?: unknown): CodeforgeError {
  return new CodeforgeError("INVALID_PROFILE", `The review profile ${file} is invalid.`, {
    hint: 'Fix or remove it, then try again. A profile is Markdown with optional front matter, such as paths: ["*.sql", "db/**"] between two --- lines.',
    details: [reason],
    cause,
  })
}
