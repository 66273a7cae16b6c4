import { BoundedMap } from "../../src/util/index.ts"

const MAX_CACHED_SESSIONS = 1000

/** Returns a map keyed by host session id that evicts the least recently updated sessions. */
export function createSessionCache<Value>(): Map<string, Value> {
  return new BoundedMap<string, Value>(MAX_CACHED_SESSIONS)
}
