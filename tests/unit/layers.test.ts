import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { resolvePackagePath } from "../../src/util/files.ts"

const architecture = readFileSync(resolvePackagePath("docs/architecture.md"), "utf8")
/** The modules in the order of the "Layers" table, highest first. */
const MODULES = [...architecture.matchAll(/^\| `src\/(\w+)\/` \|/gm)].map(([, name]) => name)

function readModuleSource(module) {
  const directory = resolvePackagePath("src", module)
  const files = readdirSync(directory, { recursive: true }).filter((file) => file.endsWith(".ts"))
  return files.map((file) => readFileSync(join(directory, file), "utf8")).join("\n")
}

function listImportedModules(module) {
  return [...readModuleSource(module).matchAll(/from "(?:\.\.\/)+(\w+)\/index\.ts"/g)].map(([, name]) => name)
}

test("the architecture page lists every module", () => {
  expect(MODULES.toSorted()).toEqual(readdirSync(resolvePackagePath("src")).sort())
})

test.each(MODULES)("%s imports only from lower layers", (module) => {
  const lowerModules = MODULES.slice(MODULES.indexOf(module) + 1)
  expect(listImportedModules(module).filter((imported) => !lowerModules.includes(imported))).toEqual([])
})

test("only resolvePackagePath reads import.meta, whose value the command's bundle replaces", () => {
  expect(MODULES.flatMap((module) => readModuleSource(module).match(/.*import\.meta.*/g) ?? [])).toEqual([
    expect.stringContaining('new URL("../..", import.meta.url)'),
  ])
})
