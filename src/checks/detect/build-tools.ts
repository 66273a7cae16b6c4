import { posix } from "node:path"
import { IS_WINDOWS } from "../../util/index.ts"
import {
  type DetectedCommands,
  detectTaskCommands,
  isInstalled,
  type ProjectFiles,
  SHELL_SAFE_PATH,
} from "./project.ts"

const MAVEN = { program: "mvn", wrapper: "mvnw", windowsExtension: ".cmd" }
const GRADLE = { program: "gradle", wrapper: "gradlew", windowsExtension: ".bat" }
const GRADLE_FILES = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"]
const MAKE_RULE = /^(?!\t)([^\n:=#]+):(?!:*=)/gm

function isWholeWorkspaceTested(cargoManifest: string): boolean {
  return /^\[workspace\]/m.test(cargoManifest) && !/^default-members\b/m.test(cargoManifest)
}

export function detectCargoCommands(project: ProjectFiles): DetectedCommands {
  if (!project.hasFile("Cargo.toml") || !isInstalled("cargo")) return {}
  const manifest = project.readFiles("Cargo.toml")
  // Without the flag, a workspace whose root is a package tests that package alone.
  const scope = isWholeWorkspaceTested(manifest) ? " --workspace" : ""
  const usesClippy =
    project.hasFile("clippy.toml", ".clippy.toml") || /^\[(workspace\.)?lints\.clippy\]/m.test(manifest)
  const canLint = usesClippy && isInstalled("cargo-clippy")
  return { test: `cargo test${scope}`, lint: canLint ? `cargo clippy${scope}` : undefined }
}

/** Whether `cargo test` in `project` also tests the crate in its subdirectory `directory`. */
export function hasCargoMember(project: ProjectFiles, directory: string): boolean {
  const manifest = project.readFiles("Cargo.toml")
  const hasOwnWorkspace = /^\[workspace\]/m.test(project.readFiles(`${directory}/Cargo.toml`))
  const isExcluded = /^exclude\s*=\s*\[[^\]]*/m.exec(manifest)?.[0].includes(`"${directory}"`)
  return isWholeWorkspaceTested(manifest) && !hasOwnWorkspace && !isExcluded
}

/** Returns the directories of the Go modules in `project`: those that its go.work uses, or else its own. */
function listGoModules(project: ProjectFiles): string[] {
  const workspace = project.readFiles("go.work").replace(/\/\/.*/g, "")
  const directives = [...workspace.matchAll(/^\s*use\s*(?:\(([^)]*)\)|(.+))/gm)]
  const directories = directives
    .flatMap(([, block, line]) => (block ?? line ?? "").match(/[^\s"]+/g) ?? [])
    .map((directory) => posix.join(directory, "."))
    .filter((directory) => directory === "." || SHELL_SAFE_PATH.test(directory))
  return (directories.length > 0 ? directories : ["."]).filter((directory) => project.hasFile(`${directory}/go.mod`))
}

/** Whether the Go commands of `project` cover the module in its subdirectory `directory`. */
export function hasGoMember(project: ProjectFiles, directory: string): boolean {
  return listGoModules(project).includes(directory)
}

export function detectGoCommands(project: ProjectFiles): DetectedCommands {
  const modules = listGoModules(project)
  if (modules.length === 0 || !isInstalled("go")) return {}
  const patterns = modules.map((directory) => (directory === "." ? "./..." : `./${directory}/...`)).join(" ")
  const usesLinter = project.listNames().some((name) => /^\.golangci\.(ya?ml|toml|json)$/.test(name))
  const canLint = usesLinter && isInstalled("golangci-lint")
  const lint = patterns === "./..." ? "golangci-lint run" : `golangci-lint run ${patterns}`
  return { test: `go test ${patterns}`, lint: canLint ? lint : undefined }
}

/** Returns the project's wrapper script for a build tool, or else the installed program. */
function findJvmLauncher(
  project: ProjectFiles,
  { program, wrapper, windowsExtension }: typeof MAVEN,
): string | undefined {
  if (IS_WINDOWS && project.hasFile(wrapper + windowsExtension)) return `.\\${wrapper}`
  if (!IS_WINDOWS && project.hasFile(wrapper)) return `./${wrapper}`
  return isInstalled(program) ? program : undefined
}

export function detectJvmCommands(project: ProjectFiles): DetectedCommands {
  if (!process.env.JAVA_HOME && !isInstalled("java")) return {}
  const maven = project.hasFile("pom.xml") && findJvmLauncher(project, MAVEN)
  if (maven) return { test: `${maven} --batch-mode test` }
  const gradle = project.hasFile(...GRADLE_FILES) && findJvmLauncher(project, GRADLE)
  return gradle ? { test: `${gradle} test` } : {}
}

export function detectDotnetCommands(project: ProjectFiles): DetectedCommands {
  const projectFiles = project.listNames().filter((name) => /\.(slnx?|csproj|fsproj|vbproj)$/i.test(name))
  // dotnet does not choose among several project files, and cannot build the solution that Unity generates.
  if (projectFiles.length !== 1 || project.hasFile("ProjectSettings/ProjectVersion.txt")) return {}
  return isInstalled("dotnet") ? { test: "dotnet test" } : {}
}

export function detectMakeCommands(project: ProjectFiles): DetectedCommands {
  const makefile = ["GNUmakefile", "makefile", "Makefile"].find((name) => project.hasFile(name))
  if (!makefile || !isInstalled("make")) return {}
  const rules = [...project.readFiles(makefile).matchAll(MAKE_RULE)]
  const targets = new Set(rules.flatMap(([, names = ""]) => names.split(/\s+/)))
  return detectTaskCommands((tasks) => {
    const target = tasks.find((task) => targets.has(task))
    return target && `make ${target}`
  })
}
