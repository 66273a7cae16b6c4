import { resolve } from "node:path"
import { join as joinShellWords } from "shlex"
import { discardById, findSession } from "../../app/index.ts"
import type { CommandOutput } from "../output.ts"
import { getRepository } from "../repository.ts"
import { inferSessionId } from "../session-lookup.ts"

interface DiscardFlags {
  /** The paths to discard, relative to the working directory. */
  readonly only?: readonly string[]
  readonly purge?: boolean
  /** Confirms `purge`. */
  readonly yes?: boolean
}

/** Discards the change of the session `requestedId`, as /discard-session does. */
export async function runDiscard(
  directory: string,
  requestedId: string | undefined,
  { only, purge, yes = false }: DiscardFlags,
): Promise<CommandOutput> {
  const repository = await getRepository(directory)
  const id = requestedId ?? inferSessionId(repository, directory, "live")
  const session = findSession(repository, id)
  const confirmCommand = joinShellWords([
    "codeforge",
    "discard",
    id,
    "--purge",
    "--yes",
    ...(only ? ["--only", ...only] : []),
  ])
  const text = await discardById(repository, id, {
    only: only?.map((path) => session?.toProjectPath(resolve(directory, path)) ?? path),
    purge: purge ? { isConfirmed: yes, confirmCommand } : undefined,
  })
  const purgeResult = yes ? "purged" : "unconfirmed"
  return { text, json: { id, result: purge ? purgeResult : "discarded", message: text } }
}
