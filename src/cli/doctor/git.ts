import { constants } from "node:fs"
import { join } from "node:path"
import {
  getCommitterIdentity,
  getGitVersion,
  getHooksDirectory,
  isSigningEnabled,
  signTestCommit,
} from "../../git/index.ts"
import type { Repository } from "../../session/index.ts"
import { logAndIgnore, lstatIfExists, statIfExists } from "../../util/index.ts"
import { createOk, createProblem, createWarning, type Diagnosis } from "./diagnosis.ts"

const MIN_GIT_VERSION = "2.39"
const SIGNING_TIMEOUT_MS = 20_000
const COMMIT_HOOKS = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"]

/** For each hook manager's configuration path, the command that installs its hooks. */
const HOOK_INSTALL_COMMANDS = {
  ".husky": "npx husky",
  ".pre-commit-config.yaml": "pre-commit install",
  "lefthook.yml": "lefthook install",
}

/** Checks that git runs, and is recent enough. */
export async function diagnoseGit(directory: string): Promise<Diagnosis> {
  const fix = `Install git ${MIN_GIT_VERSION} or later, and put it first on PATH.`
  const version = await getGitVersion(directory).catch(logAndIgnore("read the git version"))
  if (!version) return createProblem("git does not run.", fix)
  const isTooOld = version.localeCompare(MIN_GIT_VERSION, "en", { numeric: true }) < 0
  return isTooOld ? createProblem(`git ${version} is too old.`, fix) : createOk(`git ${version}`)
}

/** Checks that git has a committer identity and, if signing is on, can sign without a terminal. */
export async function diagnoseCommits({ checkout }: Repository): Promise<Diagnosis> {
  const committer = await getCommitterIdentity(checkout)
  if (!committer) {
    const fix = "Set user.name and user.email with `git config --global`."
    return createProblem("Git has no committer identity, so no merge can commit.", fix)
  }
  if (!(await isSigningEnabled(checkout))) return createOk(`By ${committer}, unsigned.`)
  const { code, output } = await signTestCommit(checkout, SIGNING_TIMEOUT_MS)
  if (code === 0) return createOk(`By ${committer}, signed.`)
  return createProblem(
    "Signing is on, and fails without a terminal, so no merge can commit.",
    "Check user.signingKey, and unlock the key in gpg-agent or ssh-agent before you merge.",
    output ? [output] : [],
  )
}

function isExecutable(path: string): boolean {
  return process.platform === "win32" || (Number(statIfExists(path)?.mode) & constants.S_IXUSR) !== 0
}

/** Lists the commit hooks that a merge runs, and warns of hooks that git would skip or that are not installed. */
export async function diagnoseHooks({ checkout }: Repository): Promise<Diagnosis> {
  const hooksDirectory = await getHooksDirectory(checkout)
  const hookNames = COMMIT_HOOKS.filter((name) => lstatIfExists(join(hooksDirectory, name)))
  const skippedHooks = hookNames.map((name) => join(hooksDirectory, name)).filter((path) => !isExecutable(path))
  if (skippedHooks.length > 0) {
    return createWarning(
      "Git skips these hooks, since they are not executable.",
      "Run `chmod +x` on each.",
      skippedHooks,
    )
  }
  if (hookNames.length > 0) return createOk(`A merge runs ${hookNames.join(", ")}, from ${hooksDirectory}`)
  for (const [configPath, command] of Object.entries(HOOK_INSTALL_COMMANDS)) {
    if (!lstatIfExists(join(checkout, configPath))) continue
    return createWarning(`The project has ${configPath}, but no commit hook is installed.`, `Run \`${command}\`.`)
  }
  if (lstatIfExists(hooksDirectory) || hooksDirectory.endsWith(".git/hooks")) return createOk("No commit hooks.")
  const fix = "Create it, or run `git config --unset core.hooksPath`."
  return createWarning("No hook runs: core.hooksPath names a directory that does not exist.", fix, [hooksDirectory])
}
