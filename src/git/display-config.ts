// The user's git settings for showing a diff in a terminal.
import { queryGit } from "./run.ts"

/** git's default for each `color.diff.<slot>`. */
const DEFAULT_DIFF_COLORS = { meta: "bold", frag: "cyan", old: "red", new: "green" }

/** The ANSI escape sequence of each slot. */
export type DiffColors = Readonly<Record<keyof typeof DEFAULT_DIFF_COLORS, string>>

/** Returns the colors that `git diff` would use in a terminal, or `undefined` if the configuration disables them. */
export async function readDiffColors(cwd: string): Promise<DiffColors | undefined> {
  if ((await queryGit(cwd, ["config", "--get-colorbool", "color.diff", "true"])) === "false") return undefined
  const entries = Object.entries(DEFAULT_DIFF_COLORS).map(async ([slot, defaultColor]) => {
    const sequence = await queryGit(cwd, ["config", "--get-color", `color.diff.${slot}`, defaultColor])
    return [slot, sequence ?? ""]
  })
  return Object.fromEntries(await Promise.all(entries))
}

/** Returns the shell command through which `git diff` would page, or `undefined` if paging is disabled. */
export async function readDiffPager(cwd: string): Promise<string | undefined> {
  // `pager.diff` is a boolean, or a command that replaces `core.pager`.
  const setting = await queryGit(cwd, ["config", "--type=bool-or-str", "pager.diff"])
  if (setting === "false") return undefined
  const overrides = setting && setting !== "true" ? ["-c", `core.pager=${setting}`] : []
  const pager = await queryGit(cwd, [...overrides, "var", "GIT_PAGER"])
  return pager === "cat" ? undefined : pager
}
