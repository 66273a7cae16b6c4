// Patterns that recognize tests, checks and their configuration in common ecosystems.

function combinePatterns(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map((pattern) => pattern.source).join("|"))
}

/** Paths of files that affect checks or reviews, each with its description for a warning. */
export const GATE_FILES: readonly (readonly [role: string, path: RegExp])[] = [
  ["Codeforge's settings", /^\.codeforge\/[^/]+$/i],
  ["a review profile", /^review-profiles\//i],
  ["a spec's acceptance criteria", /^\.codeforge\/specs\/[^/]+\/handoff\.yaml$/],
  ["a check script", /^(scripts?|bin|tools)\/(run[_-])?(tests?|lint|check|typecheck|ci)(\.\w+)?$/],
  ["git attributes, which can filter or hide content", /(^|\/)\.gitattributes$/],
  ["a git hook", /^(\.husky\/|\.githooks\/|\.pre-commit-config\.ya?ml$|\.?lefthook[.-]|\.lintstagedrc|lint-staged\.)/],
  [
    "CI configuration",
    combinePatterns(
      /^\.(github|gitea|forgejo)\/(workflows|actions)\/|^\.(ci|circleci|buildkite|woodpecker|gitlab\/ci)\//,
      /^(\.gitlab-ci|\.travis|\.drone|\.woodpecker|azure-pipelines|bitbucket-pipelines)\.ya?ml$|(^|\/)Jenkinsfile$/,
    ),
  ],
]

/** Names of test, lint and type-check configuration files, in any directory. */
export const CHECK_CONFIG_NAME = combinePatterns(
  /^(vitest|jest|playwright|cypress|karma|ava|eslint|prettier|stylelint)\.(config|conf|workspace|setup)\./,
  /^\.(eslint|prettier|stylelint|oxlint|mocha|nyc|c8)(rc|ignore)|^(biome|[tj]sconfig)(\.[\w.-]+)?\.jsonc?$/,
  /^(conftest\.py|noxfile\.py|\.?(pytest|tox|mypy|ruff)\.(ini|toml)|pyrightconfig\.json|\.flake8|\.?pylintrc)$/,
  /^(\.coveragerc|\.golangci\.\w+|\.?(clippy|rustfmt)\.toml|\.clang-tidy|\.luacheckrc|\.shellcheckrc|\.rubocop\.yml)$/,
  /^(\.rspec|phpunit\.xml(\.dist)?|checkstyle\.xml|\.globalconfig)$|\.runsettings$/,
)

/** Names of files that a command reads implicitly. */
export const IMPLICIT_FILES: readonly (readonly [command: RegExp, fileName: RegExp])[] = [
  [/\bg?make\b/, /^(GNUm|[Mm])akefile$|\.mk$/],
  [/\bjust\b/, /^\.?justfile$/i],
  [/\bmvnw?\b/, /^pom\.xml$/],
  [/\bgradlew?\b/, /^(build|settings)\.gradle(\.kts)?$/],
  [/\bdotnet\b/, /^Directory\.Build\.(props|targets)$|\.slnx?$/],
]

/** Manifests change for many reasons, so only the sections and keys below, which configure checks, are reported. */
export const TOML_MANIFEST_NAME = /^(pyproject\.toml|setup\.cfg|Cargo\.toml)$/
export const TOML_CHECK_SECTION = /^(tool[.:])?(pytest|ruff|mypy|pyright|pylint|flake8|coverage)|^(workspace\.)?lints/
export const TOML_CHECK_OPTION =
  /^\s*(addopts|testpaths|norecursedirs|fail_under|(extend-)?(ignore|select)|ignore_errors|strict|test)\s*=/
export const PACKAGE_JSON_CHECK_KEY = combinePatterns(
  /^(pre|post)?(tests?|lint|type-?check|check|verify|ci)($|[:-])/,
  /^(testPathIgnorePatterns|testMatch|testRegex|coverageThreshold|eslintConfig|eslintIgnore|workspaces)$/,
)

export const TEST_FILE_PATH = combinePatterns(
  /(^|\/)(tests?|__tests__|spec|e2e)\/|(^|\/)(test_[^/]*|tests?\.\w+)$/,
  /[._-](test|spec|cy)\.\w+$|Tests?\.(java|kt|cs|swift|php)$|\.bats$/,
)
/** The part of a test file's name by which a runner finds it. */
export const TEST_FILE_NAME_MARKER = /^test_|[._-](test|spec|cy)(?=\.\w+$)|Tests?(?=\.\w+$)/
/** One row of a table of test inputs: a bracketed or quoted list item, or a parameter attribute. */
export const TEST_TABLE_ROW = /^\s*([[({"'].*[\])}"'],|pytest\.param\(.*|\[(InlineData|DataRow)\(.*)\s*$/
export const TEST_CASE = combinePatterns(
  /^\s*[xf]?(it|test|specify)(\.\w+){0,3}(\s*[(`]|\s+["'])/,
  /^\s*((async\s+)?def test|func (Test|Fuzz|test)|public function test|TEST(_F|_P|_CASE)?\(|@test\s)/,
  /^\s*(#\[(\w+::)?test\b|@(Parameterized)?Test\b|\[(Fact|Theory|Test|TestCase|TestMethod)\b)/,
)
export const SKIPPED_TEST = combinePatterns(
  /\b(it|test|describe|suite|context|t|this)(\.\w+)?\.(skip|skipIf|runIf|todo|fixme|fails|failing)\b/,
  /^\s*(x(it|test|describe|context)|skip|pending)\s*["'(]|[{,]\s?skip:\s*(true|["'])/,
  /\b(mark|pytest|unittest)\.(skip|xfail|importorskip|expectedFailure)|@skip|\.skipTest\(|\bSkipTest\b/,
  /\b[tb]\.Skip(f|Now)?\(|^\/\/go:build ignore|#\[ignore\b|@(Disabled|Ignore)|\bGTEST_SKIP\b|[\s(]DISABLED_/,
  /[[,]\s?(Ignore|Explicit)[\](]|[(,]\s?Skip\s?=\s?"|\bAssert\.(Ignore|Inconclusive|Skip)\(|\bmarkTestSkipped\(/,
)
export const FOCUSED_TEST = /\b(it|test|describe|suite|context)(\.\w+)?\.only\b|^\s*f(it|describe|context)\s*\(?["'`]/
