// The program that a session's pre-push hook runs. A non-zero exit code aborts the push.
import { readFileSync } from "node:fs"
import { formatError } from "../../util/index.ts"
import { openRepository } from "../repository.ts"
import { Session } from "../session.ts"
import { authorizePush, type RefUpdate } from "./authorize.ts"

/** Parses the hook's standard input: `<local ref> <local oid> <remote ref> <remote oid>` for each ref. */
function parseRefUpdates(input: string): RefUpdate[] {
  const toObjectId = (oid = "") => (/^0+$/.test(oid) ? undefined : oid)
  return input
    .trimEnd()
    .split("\n")
    .map((line) => {
      // The local ref is as it was typed, and may contain spaces.
      const [newOid, ref = "", oldOid] = line.split(" ").slice(-3)
      return { ref, oldOid: toObjectId(oldOid), newOid: toObjectId(newOid) }
    })
}

try {
  const [checkout = "", sessionId = "", gitDir = "", directory = "", url = ""] = process.argv.slice(2)
  const repository = await openRepository(checkout)
  const session = repository && Session.load(repository, sessionId)
  if (!session) throw new Error(`Session ${sessionId} does not exist in ${checkout}.`)
  await authorizePush(session, { gitDir, directory, url, updates: parseRefUpdates(readFileSync(0, "utf8")) })
} catch (error) {
  console.error(`[Codeforge] ${formatError(error)}`)
  process.exitCode = 1
}
