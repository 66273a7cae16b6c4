// Tested on opencode 2.2.5. `opencode --continue` opens the newest session whose directory is the current one, so it
// misses every session that has moved into its worktree. A terminal plugin runs in the process that has the arguments.
import { parseArgs } from "node:util"
import { openRepository, Session } from "../../../src/session/index.ts"
import type { TerminalContext } from "../opencode2-types.ts"

const MAX_SEARCHED_SESSIONS = 200

/** Whether `args` ask to continue the newest session, and for nothing else that would select or change a session. */
function isPlainContinue(args: string[]): boolean {
  const options = { continue: { type: "boolean", short: "c" }, session: { type: "string", short: "s" } } as const
  const { values } = parseArgs({ args, options, strict: false })
  return values.continue === true && !values.session && !values.fork && !values.prompt
}

/** If opencode was started with `--continue`, opens the checkout's newest session, even if it runs in a worktree. */
export async function continueNewestSession({ client, data, ui }: TerminalContext): Promise<void> {
  if (!isPlainContinue(process.argv.slice(2))) return
  const { directory } = data.location.default()
  const repository = await openRepository(directory)
  if (!repository) return
  const { data: sessions } = await client.session.list({ limit: MAX_SEARCHED_SESSIONS, order: "desc", parentID: null })
  const newestSession = sessions.find(({ id, location }) => {
    const session = new Session(repository, id)
    return location.directory === directory || (session.exists && session.checkout === repository.checkout)
  })
  if (newestSession) ui.router.navigate({ type: "session", sessionID: newestSession.id })
}
