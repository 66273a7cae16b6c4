import { LOCKS } from "package-manager-detector/constants"
import {
  listPackagesToBuild,
  listWorkspacePackages,
  type Manifest,
  type NodePackage,
  readManifest,
} from "./node-workspaces.ts"
import {
  type DetectedCommands,
  detectTaskCommands,
  isInstalled,
  type ProjectFiles,
  SHELL_SAFE_PATH,
} from "./project.ts"

interface PackageManager {
  readonly name: string
  /** Prefixes the directory of the workspace package to run a script in. */
  readonly directoryFlag: string
  /** Runs a script in every workspace package, including one that the change adds or renames. */
  readonly recursiveCommand?: string
}

/** In order of precedence, for a project with several lockfiles. */
const PACKAGE_MANAGERS: readonly PackageManager[] = [
  { name: "pnpm", directoryFlag: "--dir ", recursiveCommand: "pnpm --recursive --if-present run" },
  { name: "yarn", directoryFlag: "--cwd " },
  { name: "bun", directoryFlag: "--cwd=" },
  { name: "npm", directoryFlag: "--prefix ", recursiveCommand: "npm --workspaces --if-present run" },
]

const PLACEHOLDER_OR_WATCH_SCRIPT =
  /no tests? specified|--watch(All)?(=true)?(\s|$)|\b(vitest watch|cypress open|nodemon)\b/
/** Matches a script whose last command is Angular's `ng test` in watch mode, which it enters even with CI=1. */
const ANGULAR_WATCH_SCRIPT = /\bng t(est)?\b(?!.*(--watch|--no-watch|[&|;]))/
const BUN_TEST_FILE = /[._](test|spec)\.[cm]?[jt]sx?$/

function isRunnableScript(script: unknown): boolean {
  return typeof script === "string" && script.trim() !== "" && !PLACEHOLDER_OR_WATCH_SCRIPT.test(script)
}

/** Returns the first installed of: the declared manager, those with a lockfile, and npm or Bun, which run any script. */
function findPackageManager(project: ProjectFiles, { packageManager }: Manifest): PackageManager | undefined {
  const lockedNames = Object.entries(LOCKS).flatMap(([lockfile, name]): string[] =>
    project.hasFile(lockfile) ? [name] : [],
  )
  const candidates = [
    ...PACKAGE_MANAGERS.filter(({ name }) => packageManager.startsWith(`${name}@`)),
    ...PACKAGE_MANAGERS.filter(({ name }) => lockedNames.includes(name)),
    ...PACKAGE_MANAGERS.filter(({ name }) => name === "npm"),
    ...PACKAGE_MANAGERS.filter(({ name }) => name === "bun"),
  ]
  return candidates.find(({ name }) => isInstalled(name))
}

function hasAngularWatchMode({ manifest }: NodePackage, task: string): boolean {
  return ANGULAR_WATCH_SCRIPT.test(String(manifest.scripts[task]))
}

/** Returns the command that runs the script `task` of `nodePackage` once. */
function getScriptCommand(manager: PackageManager, nodePackage: NodePackage, task: string): string {
  const { directory } = nodePackage
  const words = [manager.name, directory !== "." && manager.directoryFlag + directory, "run", task]
  if (hasAngularWatchMode(nodePackage, task)) words.push(manager.name === "npm" && "--", "--watch=false")
  return words.filter(Boolean).join(" ")
}

/** Returns the commands that run `task` in each of `packages`, in order. */
function listScriptCommands(manager: PackageManager, packages: readonly NodePackage[], task: string): string[] {
  return packages
    .filter(({ directory }) => directory === "." || SHELL_SAFE_PATH.test(directory))
    .map((nodePackage) => getScriptCommand(manager, nodePackage, task))
}

/** Returns the first of `tasks` that is a runnable script of the package. */
function findRunnableTask({ manifest }: NodePackage, tasks: readonly string[]): string | undefined {
  return tasks.find((task) => isRunnableScript(manifest.scripts[task]))
}

/** Returns a command that runs, in each of `packages`, the first of `tasks` that is a runnable script there. */
function getWorkspaceCommand(
  manager: PackageManager,
  packages: readonly NodePackage[],
  tasks: readonly string[],
): string {
  function listTaskCommands(task: string): string[] {
    const withTask = packages.filter(({ manifest }) => manifest.scripts[task] !== undefined)
    const runnable = withTask.filter((member) => findRunnableTask(member, tasks) === task)
    const isUniform =
      runnable.length === withTask.length && !runnable.some((member) => hasAngularWatchMode(member, task))
    if (manager.recursiveCommand && isUniform && runnable.length > 0) return [`${manager.recursiveCommand} ${task}`]
    return listScriptCommands(manager, runnable, task)
  }
  return tasks.flatMap(listTaskCommands).join(" && ")
}

/** Whether `project` has tests for Bun's built-in runner, which needs no script. */
function hasBunTests(project: ProjectFiles): boolean {
  const testFile = project.paths.find((path) => BUN_TEST_FILE.test(path))
  if (!testFile || !isInstalled("bun")) return false
  const source = project.readFiles(testFile)
  const usesOtherRunner = /["'](vitest|@playwright\/test|node:test)["']/.test(source)
  return source.includes("bun:test") || (project.hasFile("bun.lock", "bun.lockb", "bunfig.toml") && !usesOtherRunner)
}

/** Whether the package in the subdirectory `directory` belongs to the workspace of `project`. */
export function hasNodeMember(project: ProjectFiles, directory: string): boolean {
  return listWorkspacePackages(project).some((member) => member.directory === directory)
}

/**
 * Detects the scripts of the root `package.json`, or else those of its workspace packages. Tests and type checks first
 * rebuild each changed package whose entry point is build output, since the worktree's copy of that is the user's.
 */
export function detectNodeCommands(project: ProjectFiles): DetectedCommands {
  if (!project.hasFile("package.json")) {
    return project.directory === "." && hasBunTests(project) ? { test: "bun test" } : {}
  }
  const manifest = readManifest(project, "package.json")
  // An invalid manifest must not disable the tests. This command fails until a change repairs it.
  if (!manifest) return isInstalled("npm") ? { test: "npm run test --if-present" } : {}
  const manager = findPackageManager(project, manifest)
  if (!manager) return {}
  const root = { directory: ".", manifest }
  const packages = listWorkspacePackages(project)
  const commands = detectTaskCommands((tasks) => {
    const rootTask = findRunnableTask(root, tasks)
    return rootTask ? getScriptCommand(manager, root, rootTask) : getWorkspaceCommand(manager, packages, tasks)
  })
  if (!commands.test && hasBunTests(project)) commands.test = "bun test"

  const buildCommands = listScriptCommands(manager, listPackagesToBuild(project, root, packages), "build")
  const prependBuildCommands = (command: string | undefined): string | undefined =>
    command && [...buildCommands, command].join(" && ")
  const testScriptBuilds = /\bbuild\b/.test(`${manifest.scripts.pretest} ${manifest.scripts.test}`)
  return {
    ...commands,
    test: testScriptBuilds ? commands.test : prependBuildCommands(commands.test),
    typecheck: prependBuildCommands(commands.typecheck),
  }
}
