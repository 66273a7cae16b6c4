import { existsSync } from "node:fs"
import { basename, join } from "node:path"
import { listWorkingTreeFiles } from "../../git/index.ts"
import { isLockfile, listDirectory, readTextIfExists, statIfExists } from "../../util/index.ts"
import type { WorktreeLocation } from "../../worktree/index.ts"
import { getModificationTime } from "../dependency-patches.ts"

const PYTHON_DECLARATION_FILE =
  /(^|\/)(pyproject\.toml|setup\.(py|cfg)|tox\.ini|Pipfile|environment.*\.ya?ml|.*(req|constraints).*\.(txt|in|pip|lock))$/i
/** A new virtual environment has these without any declaration. */
const PYTHON_SEED_PACKAGES = ["pip", "setuptools", "wheel"]

/** Returns the form of `text` in which equivalent Python package names are equal. */
function normalizePythonNames(text: string): string {
  return text.toLowerCase().replace(/[-_.]+/g, "_")
}

function getDistributionName(distInfo: string): string {
  return normalizePythonNames(basename(distInfo).replace(/-.*/, ""))
}

function listDistInfos(sitePackages: string): string[] {
  return listDirectory(sitePackages).filter((name) => name.endsWith(".dist-info"))
}

/** Returns the names of the entries of `site-packages` that the directory `distInfo` in it records. */
function listRecordedNames(distInfo: string): string[] {
  const names = readTextIfExists(join(distInfo, "RECORD"))?.match(/^\w[^/,\n]*/gm) ?? []
  return [...new Set(names)].filter((name) => name !== "__pycache__")
}

/** Returns the normalized `Requires-Dist` values of the directory `distInfo`. */
function listRequirements(distInfo: string): string[] {
  const requirements = readTextIfExists(join(distInfo, "METADATA"))?.match(/(?<=^Requires-Dist: ).+/gm) ?? []
  return requirements.map(normalizePythonNames)
}

/** Returns each extra that the normalized `text` requests, as "name[extra]". */
function listRequestedExtras(text: string): string[] {
  return [...text.matchAll(/\b(\w+) *\[([\w, ]+)\]/g)].flatMap(([, name, extras = ""]) =>
    extras.split(",").map((extra) => `${name}[${extra.trim()}]`),
  )
}

/** Returns the requirements of `distInfos`, except those of extras that neither they nor `declarations` request. */
function listActiveRequirements(distInfos: readonly string[], declarations: string): string[] {
  const requirements = distInfos.flatMap((distInfo) =>
    listRequirements(distInfo).map((text) => ({ dependent: getDistributionName(distInfo), text })),
  )
  const requestedExtras = new Set([declarations, ...requirements.map(({ text }) => text)].flatMap(listRequestedExtras))
  return requirements
    .filter(({ dependent, text }) => {
      const extras = [...text.matchAll(/\bextra *== *["'](\w+)/g)].map(([, extra]) => `${dependent}[${extra}]`)
      return extras.length === 0 || extras.some((extra) => requestedExtras.has(extra))
    })
    .map(({ text }) => text)
}

/** A package is undeclared if the checkout lacks it, and neither the project nor another package requires it. */
export async function findPythonPackages(
  location: WorktreeLocation,
  directory: string,
  copiedAt: number,
): Promise<string[]> {
  const { checkout, worktree } = location
  const root = join(worktree, directory)
  const checkoutNames = new Set([
    ...listDistInfos(join(checkout, directory)).map(getDistributionName),
    ...PYTHON_SEED_PACKAGES,
  ])
  const distInfos = listDistInfos(root).map((name) => join(root, name))
  const newDistInfos = distInfos.filter(
    (distInfo) =>
      !checkoutNames.has(getDistributionName(distInfo)) && getModificationTime(join(distInfo, "RECORD")) > copiedAt,
  )
  if (newDistInfos.length === 0) return []
  const declarations = (await listWorkingTreeFiles(worktree))
    .filter((path) => PYTHON_DECLARATION_FILE.test(path) || (isLockfile(path) && !/\.(json|yaml)$/.test(path)))
    .map((path) => join(worktree, path))
    .flatMap((file) => (statIfExists(file)?.isFile() ? (readTextIfExists(file) ?? []) : []))
  const declarationText = normalizePythonNames(declarations.join("\n"))
  const requirements = [
    ...newDistInfos.flatMap(listRequirements),
    ...listActiveRequirements(distInfos, declarationText),
  ]
  const declaredNames = new Set([
    ...(declarationText.match(/\w+/g) ?? []),
    ...requirements.flatMap((requirement) => requirement.match(/^\w+/g) ?? []),
  ])
  // pip writes REQUESTED for a package that is not a dependency, and uv for every package. One from a path or a URL,
  // which a requirements file need not name, has direct_url.json.
  const undeclared = newDistInfos.filter(
    (distInfo) =>
      !declaredNames.has(getDistributionName(distInfo)) &&
      existsSync(join(distInfo, "REQUESTED")) &&
      !existsSync(join(distInfo, "direct_url.json")),
  )
  if (undeclared.length === 0) return []
  // Packages can share a namespace directory.
  const sharedNames = new Set(distInfos.filter((distInfo) => !undeclared.includes(distInfo)).flatMap(listRecordedNames))
  const names = new Set(undeclared.flatMap(listRecordedNames))
  return [...names].filter((name) => !sharedNames.has(name)).map((name) => `${directory}/${name}`)
}
