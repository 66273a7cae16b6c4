import { openRepository, type Repository } from "../../src/session/index.ts"
import { BoundedMap } from "../../src/util/index.ts"

const LOOKUP_RETRY_DELAY_MS = 3000
const MAX_CACHED_DIRECTORIES = 100

const repositoryLookups = new BoundedMap<string, Promise<Repository | undefined>>(MAX_CACHED_DIRECTORIES)

/** As `openRepository`, but cached. A rejection is cached only for `LOOKUP_RETRY_DELAY_MS`. */
export function getRepository(directory: string): Promise<Repository | undefined> {
  const cachedLookup = repositoryLookups.get(directory)
  if (cachedLookup) return cachedLookup
  const lookup = openRepository(directory)
  repositoryLookups.set(directory, lookup)
  lookup.catch(() => setTimeout(() => repositoryLookups.delete(directory), LOOKUP_RETRY_DELAY_MS).unref())
  return lookup
}
