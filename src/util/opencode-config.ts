import { homedir } from "node:os"
import { join } from "node:path"

/** Returns opencode's global config directory. */
export function getOpencodeConfigDirectory(): string {
  return process.env.OPENCODE_CONFIG_DIR ?? join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode")
}
