import { type SimpleGit, simpleGit } from "simple-git"

/** Variables that locate git's programs or supply its configuration, such as `safe.directory` in CI. */
const INHERITED_VARIABLE = /^GIT_(CONFIG_\w+|EXEC_PATH)$/

/**
 * Returns a simple-git client for read-only queries that are off the hot path: remotes, branches, log, config and
 * version. Anything that needs an index file, standard input, binary output or hooks uses `run.ts`.
 */
export function createGitClient(cwd: string): SimpleGit {
  // simple-git removes every other GIT_* variable from the environment.
  const allowEnvironment = Object.keys(process.env).filter((name) => INHERITED_VARIABLE.test(name))
  return simpleGit({ baseDir: cwd, allowEnvironment })
}
