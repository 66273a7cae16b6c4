// Writes the operations that Codeforge uses, from GitHub's OpenAPI description, to tests/fixtures/github-openapi.json.
// The package is downloaded only here, because it unpacks to more than 400 MB.
import { execFileSync } from "node:child_process"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

const PACKAGE = "@octokit/openapi@24.0.0"
const DESCRIPTION_PATH = "package/generated/api.github.com.json"
const OPERATIONS = [
  "GET /pulls",
  "POST /pulls",
  "GET /pulls/{pull_number}",
  "PATCH /pulls/{pull_number}",
  "GET /pulls/{pull_number}/files",
  "POST /pulls/{pull_number}/reviews",
  "GET /issues/{issue_number}/comments",
  "POST /issues/{issue_number}/comments",
  "GET /collaborators/{username}/permission",
]
const ANNOTATIONS = /^(description|summary|title|examples?|externalDocs|tags|format|headers|x-.*)$/

function downloadPackage() {
  const directory = mkdtempSync(join(tmpdir(), "github-openapi-"))
  const run = (program, ...args) => execFileSync(program, args, { cwd: directory, encoding: "utf8" }).trim()
  try {
    run("tar", "-xzf", run("npm", "pack", "--silent", PACKAGE), DESCRIPTION_PATH, "package/LICENSE")
    const readText = (path) => readFileSync(join(directory, path), "utf8")
    return { description: JSON.parse(readText(DESCRIPTION_PATH)), license: readText("package/LICENSE") }
  } finally {
    rmSync(directory, { recursive: true })
  }
}

const { description, license } = downloadPackage()
const schemas = {}

/**
 * Returns `node` without annotations. Referenced schemas are added to `schemas`, and other references are inlined.
 * `parentKey` is the key that holds `node`; under "properties", a key such as "title" is no annotation.
 */
function extractNode(node, parentKey = "") {
  if (Array.isArray(node)) return node.map((item) => extractNode(item))
  if (typeof node !== "object" || node === null) return node
  if (node.$ref) {
    const [, , section, name] = node.$ref.split("/")
    const target = extractNode(description.components[section][name])
    if (section !== "schemas") return target
    schemas[name] = target
    return { $ref: node.$ref }
  }
  const hasPropertyNames = parentKey === "properties"
  const entries = Object.entries(node).filter(([key]) => hasPropertyNames || !ANNOTATIONS.test(key))
  return Object.fromEntries(entries.map(([key, value]) => [key, extractNode(value, hasPropertyNames ? "" : key)]))
}

function extractOperation(route) {
  const [method, path] = route.split(" ")
  return [route, extractNode(description.paths[`/repos/{owner}/{repo}${path}`][method.toLowerCase()])]
}

const operations = Object.fromEntries(OPERATIONS.map(extractOperation))
const output = JSON.stringify({ source: PACKAGE, license, operations, components: { schemas } })
writeFileSync(new URL("../tests/fixtures/github-openapi.json", import.meta.url), `${output}\n`)
