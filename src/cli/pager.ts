import { spawnSync } from "node:child_process"

/** As git sets them: `less` shows colors, and exits at once if the text fits on the screen. */
const PAGER_DEFAULTS = { LESS: "FRX", LV: "-c" }
const COMMAND_NOT_FOUND_STATUS = 127

/** Shows `content` in the shell command `pager`, and waits for it to exit. Returns false if there is no such command. */
export function showInPager(pager: string, content: string | Buffer): boolean {
  // Ctrl+C is the pager's to handle. Exiting here would return the terminal to the shell while the pager still runs.
  process.on("SIGINT", () => {})
  const env = { ...PAGER_DEFAULTS, ...process.env }
  const { status } = spawnSync(pager, { shell: true, input: content, env, stdio: ["pipe", "inherit", "inherit"] })
  return status !== COMMAND_NOT_FOUND_STATUS
}
