import { resolve } from "node:path"
import type { MappedText } from "./mapped-text.ts"

export interface ShellEnvironment {
  /** The working directory. */
  readonly directory: string
  /** Only the variables that the command line itself sets. */
  readonly variables: ReadonlyMap<string, string>
}

/** One program that a command line starts. */
export interface Invocation extends ShellEnvironment {
  /** The result of `getProgramName`. An output redirection is represented as the program `>`. */
  readonly program: string
  readonly args: readonly MappedText[]
  /** Its standard input, if the command line determines it. */
  readonly stdin?: MappedText | undefined
}

/** Returns the base name of `path` in lower case, without `.exe` or `.cmd`. */
export function getProgramName(path: string): string {
  const baseName = path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1)
  return baseName.toLowerCase().replace(/\.(exe|cmd)$/, "")
}

/** Returns the set of the whitespace-separated `names`. */
export function createNameSet(names: string): ReadonlySet<string> {
  return new Set(names.trim().split(/\s+/))
}

/** On Windows, converts Git Bash's `/c/Users` to `c:/Users`. */
export function toNativePath(path: string): string {
  return process.platform === "win32" ? path.replace(/^\/([a-z])(\/|$)/i, "$1:/") : path
}

/** Returns a copy of `environment` after `cd path`. */
export function changeDirectory(environment: ShellEnvironment, path: string): ShellEnvironment {
  return { ...environment, directory: resolve(environment.directory, toNativePath(path)) }
}

/** Returns a copy of `environment` in which variable `name` has `value`. */
export function setVariable(environment: ShellEnvironment, name: string, value: string): ShellEnvironment {
  return { ...environment, variables: new Map(environment.variables).set(name, value) }
}
