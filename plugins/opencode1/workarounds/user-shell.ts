// Tested on opencode 1.19.5. The `shell.env` hook cannot change the working directory of the user's `!command`, but
// opencode's wrapper script changes to its first argument, which a shell start-up file can replace.
import { existsSync } from "node:fs"
import { join, relative } from "node:path"
import { PUSH_CHECK_VARIABLE, resolvePackagePath } from "../../../src/util/index.ts"

/** Shown once per session, because the terminal's footer names the checkout as the working directory. */
export const USER_SHELL_NOTICE =
  "Under bash and zsh, your ! commands run in this chat's worktree. For your checkout, use another terminal."

/**
 * Returns variables that make bash or zsh run in the directory of `worktree` that corresponds to `cwd` in `checkout`.
 */
export function createUserShellEnvironment(cwd: string, checkout: string, worktree: string): Record<string, string> {
  const scriptDirectory = resolvePackagePath("plugins", "opencode1", "workarounds", "shell")
  const worktreeCwd = join(worktree, relative(checkout, cwd))
  return {
    BASH_ENV: join(scriptDirectory, "enter-worktree.sh"),
    ZDOTDIR: scriptDirectory,
    CODEFORGE_BASH_ENV: process.env.BASH_ENV ?? "",
    CODEFORGE_ZDOTDIR: process.env.ZDOTDIR ?? "",
    CODEFORGE_CHECKOUT_CWD: cwd,
    CODEFORGE_WORKTREE_CWD: existsSync(worktreeCwd) ? worktreeCwd : worktree,
    [PUSH_CHECK_VARIABLE]: "off",
  }
}
