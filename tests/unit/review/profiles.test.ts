import { expect, test } from "vitest"
import { selectProfiles } from "../../../src/review/profiles.ts"
import { createTempDirectory, openDirectory } from "../../helpers/repo.ts"

function createProfileDirectory(profiles) {
  const directory = openDirectory(createTempDirectory())
  directory.write(Object.fromEntries(Object.entries(profiles).map(([file, text]) => [`review-profiles/${file}`, text])))
  return directory.path
}
const selectFromFiles = ({ selector, paths = [], project = {}, config = {} }) =>
  selectProfiles({
    selector,
    paths,
    checkout: createProfileDirectory(project),
    configDirectory: createProfileDirectory(config),
  })
const selectProfileNames = (request) => selectFromFiles(request).profiles.map(({ name }) => name)

test.each([
  [undefined, ["code", "code-go"]],
  ["", ["code", "code-go"]],
  ["code", ["code", "code-go"]],
  ...["typescript", "python", "csharp", "lua", "c"].map((language) => [
    `code:${language}`,
    ["code", `code-${language}`],
  ]),
  ["code:csharp-lua-c", ["code", "code-csharp", "code-lua", "code-c"]],
  ["plan_only", ["plan-only"]],
  ["decision_only", ["decision-only"]],
  ["adr", ["adr"]],
  ["docs", ["docs"]],
])("review_target %j loads %j", (selector, expected) => {
  const { profiles, warnings } = selectFromFiles({ selector, paths: ["cmd/main.go"] })
  expect(profiles.map(({ name }) => name)).toEqual(expected)
  expect(warnings).toEqual([])
})

test.each(["Code", "code:rust", "constructor", "../adr"])(
  "review_target %j is treated as code, with a warning",
  (selector) => {
    expect(selectProfileNames({ selector, paths: ["a.py"] })).toEqual(["code", "code-python"])
    expect(selectFromFiles({ selector }).warnings).toEqual([expect.stringContaining(`⚠ review_target='${selector}'`)])
  },
)

test.each(
  Object.entries({
    typescript: "ts tsx js jsx mjs cjs vue svelte",
    python: "py pyi PY",
    csharp: "cs",
    lua: "lua",
    c: "c cpp cc cxx h hpp",
    go: "go",
    rust: "rs",
    java: "java",
    shell: "sh",
    ruby: "rb rake erb",
    php: "php",
    kotlin: "kt kts",
    swift: "swift",
    sql: "sql",
    css: "css scss less",
    infrastructure: "tf",
  }),
)("%s is detected by %s", (language, extensions) => {
  for (const extension of extensions.split(" ")) {
    expect(selectProfileNames({ paths: [`a.${extension}`] })).toEqual(["code", `code-${language}`])
    expect(selectProfileNames({ paths: [`.hidden/目录 1/a.${extension}`] })).toEqual(["code", `code-${language}`])
  }
})

test.each([
  "Dockerfile",
  "api/Dockerfile.dev",
  "compose.yaml",
  "docker-compose.test.yml",
  ".github/workflows/ci.yml",
  ".gitlab-ci.yml",
])("loads the infrastructure profile for %s", (path) =>
  expect(selectProfileNames({ paths: [path] })).toEqual(["code", "code-infrastructure"]),
)

test("loads a framework's profile only below a manifest that names the framework", () => {
  const checkout = openDirectory(createTempDirectory())
  checkout.write({
    "web/package.json": '{"dependencies": {"react": "19"}}',
    "admin/package.json": '{"dependencies": {"solid-js": "1", "react-is": "19"}}',
    Gemfile: 'gem "rails"\r\n',
  })
  const selectNames = (path) =>
    selectProfiles({ paths: [path], checkout: checkout.path, configDirectory: checkout.path }).profiles.map(
      ({ name }) => name,
    )
  expect(selectNames("web/src/a.tsx")).toEqual(["code", "code-react", "code-typescript"])
  expect(selectNames("admin/src/a.tsx")).toEqual(["code", "code-typescript"])
  expect(selectNames("app/a.rb")).toEqual(["code", "code-rails", "code-ruby"])
})

test("the checkout overrides the config directory, and an override inherits the bundled paths", () => {
  const { profiles } = selectFromFiles({
    paths: ["a.py"],
    project: { "code-python.md": "The project's" },
    config: { "code-python.md": '---\npaths: ["*.txt"]\n---\nMine', "code.md": "My general" },
  })
  expect(profiles).toEqual([
    { name: "code", text: "My general" },
    { name: "code-python", text: "The project's" },
  ])
})

test("an override's own paths replace the bundled ones, and code is loaded once", () => {
  const project = { "code-python.md": "---\npaths: []\n---\nOff", "code.md": '---\npaths: ["*"]\n---\nAll' }
  expect(selectProfileNames({ paths: ["a.py"], project })).toEqual(["code"])
})

test.each([
  ["x/a.sql", true],
  ["db/migrations/2/a.txt", true],
  ["schema.txt", true],
  ["x/schema.txt", false],
  ["db/seeds/a.sql", false],
])("a custom profile's globs match %s: %s", (path, isLoaded) => {
  const project = {
    "sql.md": '---\npaths: ["*.sql", db/migrations/, /schema.txt, "!db/seeds/"]\n---\nRules',
    "README.md": "About this directory",
    "._sql.md": "\0\x05",
  }
  expect(selectProfileNames({ paths: [path], project }).includes("sql")).toBe(isLoaded)
})

test("loads a profile with a BOM, CRLF line endings and upper-case names", () => {
  const project = { "SQL.MD": '\uFEFF\r\n---\r\nPaths: "*.sql"\r\n---\r\nOne\r\nTwo\r\n' }
  expect(selectFromFiles({ paths: ["a.sql"], project }).profiles.at(-1)).toEqual({ name: "sql", text: "One\nTwo" })
})

test.each([
  ["---\npaths: [*.sql]\n---\nRules", /alias/i],
  ["---\npaths: 3\n---\nRules", /list of globs, not 3/],
  ['---\npaths: "*.sql, *.ddl"\n---\nRules', /list of globs/],
  ["---\npaths: [“*.sql”]\n---\nRules", /list of globs/],
  ['---\npaths: ["*.sql"]\ndependencies: a, b\n---\nRules', /'dependencies' must be a list/],
  ['---\nglobs: ["*.sql"]\n---\nRules', /'paths', not 'globs'/],
  ['---\npaths:["*.sql"]\n---\nRules', /front matter/],
  ['---\npaths: ["*.sql"]\n---\n', /no text/],
  ["---js\n{ paths: [] }\n---\nRules", /must be YAML/],
  [Buffer.from("\uFEFFRules", "utf16le"), /UTF-8/],
])("a malformed profile throws INVALID_PROFILE with its file and cause (%#)", (text, cause) => {
  const loadProfiles = () => selectFromFiles({ paths: ["a.sql"], project: { "sql.md": text } })
  expect(loadProfiles).toThrow(expect.objectContaining({ code: "INVALID_PROFILE" }))
  expect(loadProfiles).toThrow("sql.md")
  expect(loadProfiles).toThrow(cause)
})
