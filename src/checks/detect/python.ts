import { existsSync } from "node:fs"
import { posix } from "node:path"
import { IS_WINDOWS } from "../../util/index.ts"
import { type DetectedCommands, isInstalled, type ProjectFiles } from "./project.ts"

const CONFIG_FILES = ["pyproject.toml", "setup.cfg", "tox.ini"]
const PYTEST_FILES = ["pytest.ini", ".pytest.ini", "pytest.toml"]
const MYPY_FILES = ["mypy.ini", ".mypy.ini"]
/** The usual names of a project's virtual environment, in order of preference. */
export const VENV_NAMES = [".venv", "venv", ".env", "env"]
const MAX_SAMPLED_FILES = 20
const TEST_FILE_NAME = /^test_.*\.py$|_test\.py$|^conftest\.py$/

function hasToolSection(config: string, tool: string): boolean {
  return new RegExp(String.raw`^[ \t]*\[(tool[.:])?${tool}[\].]`, "m").test(config)
}

function hasOption(config: string, option: string): boolean {
  return new RegExp(String.raw`^[ \t]*${option}[ \t]*=`, "m").test(config)
}

/** Returns the paths of the test modules in the project's root, `tests` and `test` directories. */
function listTestFiles(project: ProjectFiles): string[] {
  return project.paths.filter((path) => /^(tests?\/|[^/]+$)/.test(path) && TEST_FILE_NAME.test(posix.basename(path)))
}

/** pytest needs no configuration, but fails if it finds no tests. */
function hasPytestTests(project: ProjectFiles): boolean {
  const testFiles = listTestFiles(project)
  if (testFiles.some((path) => posix.basename(path) === "conftest.py")) return true
  const requirementFiles = project.listNames().filter((name) => /requirements.*\.txt$/.test(name))
  const sources = [
    ...CONFIG_FILES,
    "setup.py",
    "Pipfile",
    ...requirementFiles,
    ...testFiles.slice(0, MAX_SAMPLED_FILES),
  ]
  return testFiles.length > 0 && /\bpytest\b/.test(project.readFiles(...sources))
}

function getVenvProgramPath(venv: string, program: string): string {
  return IS_WINDOWS ? `${venv.replaceAll("/", "\\")}\\Scripts\\${program}.exe` : `${venv}/bin/${program}`
}

/** Returns the relative paths of the virtual environments in the project and above it, nearest first. */
function listVenvs(project: ProjectFiles): string[] {
  return project.ancestorPrefixes
    .flatMap((prefix) => VENV_NAMES.map((name) => prefix + name))
    .filter((venv) => project.hasFile(getVenvProgramPath(venv, "python")))
}

/** Returns the options that make `uv run` install `tool`, if `uvLock` has it in an extra or a dependency group. */
function getUvOptions(uvLock: string, tool: string): string[] {
  const groupTables = uvLock.match(/^\[package\.dev-dependencies\]\n(?:.+\n)*/gm)?.join("") ?? ""
  const groups = [...groupTables.matchAll(/^([\w-]+) = \[\n((?: .*\n)*)/gm)]
    .filter(([, , members]) => members?.includes(`name = "${tool}"`))
    .map(([, name]) => name)
  if (groups.length > 0) return groups.includes("dev") ? [] : [`--group ${groups[0]}`]
  const extra = new RegExp(`name = "${tool}",[^}\n]*extra == '([\\w-]+)'`).exec(uvLock)?.[1]
  return extra ? [`--extra ${extra}`] : []
}

/** Returns the command that starts `tool` in the project's environment, or `undefined` if it is not available there. */
function findLauncher(project: ProjectFiles, tool: string): string | undefined {
  const venvs = listVenvs(project)
  const venv = venvs.find((directory) => project.hasFile(getVenvProgramPath(directory, tool)))
  // The tool's own script would start the checkout's interpreter, by its absolute path.
  if (venv) return `${getVenvProgramPath(venv, "python")} -m ${tool}`

  const lockEntry = `\nname = "${tool}"\n`
  const uvLock = project.readFiles(...project.ancestorPrefixes.map((prefix) => `${prefix}uv.lock`))
  if (uvLock.includes(lockEntry) && isInstalled("uv"))
    return ["uv run --frozen", ...getUvOptions(uvLock, tool), tool].join(" ")

  // `poetry install` would point an activated environment, which the user shares, at the worktree.
  const activeVenv = process.env.VIRTUAL_ENV ?? process.env.CONDA_PREFIX
  if (activeVenv && existsSync(getVenvProgramPath(activeVenv, tool))) return tool
  // Poetry has one environment for each directory, so a new worktree's is empty.
  if (project.readFiles("poetry.lock").includes(lockEntry) && isInstalled("poetry")) {
    return process.env.VIRTUAL_ENV ? undefined : `poetry install --no-interaction && poetry run ${tool}`
  }

  // Outside the project's environment, only ruff works without the project's dependencies.
  const hasOwnEnvironment = venvs.length > 0 || project.hasFile("uv.lock", "poetry.lock", "Pipfile.lock", "pdm.lock")
  return isInstalled(tool) && (tool === "ruff" || !hasOwnEnvironment) ? tool : undefined
}

/** Detects pytest, ruff and mypy, where the project configures or requires them. */
export function detectPythonCommands(project: ProjectFiles): DetectedCommands {
  function buildCommand(tool: string, args: string): string | undefined {
    const launcher = findLauncher(project, tool)
    return launcher && `${launcher} ${args}`.trim()
  }

  const config = project.readFiles(...CONFIG_FILES, ...PYTEST_FILES, ...MYPY_FILES)
  const hasSrc = project.hasFile("src")
  const commands: DetectedCommands = {}
  if (hasToolSection(config, "pytest") || project.hasFile(...PYTEST_FILES) || hasPytestTests(project)) {
    // An installed copy of the package must not take precedence. If `src` is itself a package, it is no import root.
    const pythonPath = hasSrc && !project.hasFile("src/__init__.py") ? ". src" : "."
    commands.test = buildCommand("pytest", hasOption(config, "pythonpath") ? "" : `-o "pythonpath=${pythonPath}"`)
  }
  if (hasToolSection(config, "ruff") || project.hasFile("ruff.toml", ".ruff.toml")) {
    // Overrides `fix = true` in ruff's settings: a detected check only reports.
    commands.lint = buildCommand("ruff", "check --no-fix")
  }
  if (hasToolSection(config, "mypy") || project.hasFile(...MYPY_FILES)) {
    const sourceDirectory = hasSrc ? "src" : "."
    const hasTargets = hasOption(config, "files") || hasOption(config, "modules")
    commands.typecheck = buildCommand("mypy", hasTargets ? "" : sourceDirectory)
  }
  return commands
}

/** Whether pytest, run in `project`, collects the tests in its subdirectory `directory`. */
export function hasPythonMember(project: ProjectFiles, directory: string): boolean {
  const hasOwnEnvironment = project.hasFile(...VENV_NAMES.map((name) => `${directory}/${name}/pyvenv.cfg`))
  return !hasOwnEnvironment && !hasOption(project.readFiles(...CONFIG_FILES, ...PYTEST_FILES), "testpaths")
}

/** Detects tests that use only the standard library's runner. */
export function detectUnittestCommands(project: ProjectFiles): DetectedCommands {
  const testFile = listTestFiles(project).find((path) => /^(tests?\/)?test_[^/]*$/.test(path))
  if (!testFile || !/^(import|from) unittest\b(?!\.mock| import mock)/m.test(project.readFiles(testFile))) return {}
  const [venv] = listVenvs(project)
  const python = venv ? getVenvProgramPath(venv, "python") : ["python3", "python"].find(isInstalled)
  const directory = posix.dirname(testFile)
  const options = directory === "." || project.hasFile(`${directory}/__init__.py`) ? "" : ` -s ${directory}`
  return python ? { test: `${python} -m unittest discover${options}` } : {}
}
