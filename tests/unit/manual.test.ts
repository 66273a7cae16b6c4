import { existsSync, readFileSync } from "node:fs"
import { dirname, resolve } from "node:path"
import { globSync } from "tinyglobby"
import { expect, test } from "vitest"
import { resolvePackagePath } from "../../src/util/files.ts"

const readPackageFile = (path) => readFileSync(resolve(resolvePackagePath(), path), "utf8")
const listPackageFiles = (...patterns) => globSync(patterns, { cwd: resolvePackagePath(), absolute: true })
const extractMatches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1])

const ERROR_CODES = extractMatches(readPackageFile("src/util/error-codes.ts"), /\| "(\w+)"/g)

/** Returns the anchors that GitHub gives the headings of the Markdown file `path`. */
function listAnchors(path) {
  return extractMatches(readPackageFile(path), /^#+ (.+)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  )
}

test("the troubleshooting page has exactly one row for each error code", () => {
  const documentedCodes = extractMatches(readPackageFile("docs/troubleshooting.md"), /^\| `([A-Z_]+)` \|/gm)
  expect(ERROR_CODES).toContain("INTERNAL_ERROR")
  expect(documentedCodes.toSorted()).toEqual(ERROR_CODES.toSorted())
})

test("the source uses every error code", () => {
  const source = listPackageFiles("{src,plugins,tools}/**/*.ts", "!**/error-codes.ts").map(readPackageFile).join("\n")
  expect(ERROR_CODES.filter((code) => !source.includes(`"${code}"`))).toEqual([])
})

test("every relative link in the manual leads to an existing file and heading", () => {
  const brokenLinks = listPackageFiles("*.md", "docs/**/*.md").flatMap((page) =>
    extractMatches(readPackageFile(page), /\]\((?!https?:)([^)\s]+)\)/g)
      .filter((link) => {
        const [path, anchor] = link.split("#")
        const linkedFile = path ? resolve(dirname(page), path) : page
        return !existsSync(linkedFile) || (anchor && !listAnchors(linkedFile).includes(anchor))
      })
      .map((link) => `${page}: ${link}`),
  )
  expect(brokenLinks).toEqual([])
})
