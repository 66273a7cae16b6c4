// In a user namespace, root's files belong to "nobody", and ssh then rejects every file that its system configuration
// includes ("Bad owner or permissions"). So the sandbox shows the user's own copies in their place.
import { realpathSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { globSync } from "tinyglobby"
import { computeSha256, getUserStateDirectory, logError, readTextIfExists, writeFileIfChanged } from "../util/index.ts"

const SYSTEM_CONFIG_PATH = "/etc/ssh/ssh_config"

let cachedIncludes: Map<string, string> | undefined

/** Adds the real path and content of each file that `configText` includes, directly or not, to `includes`. */
function collectIncludes(configText: string, configDirectory: string, includes: Map<string, string>): void {
  const patterns = [...configText.matchAll(/^\s*include[\s=]+(.+)$/gim)].flatMap(
    (match) => match[1]?.split(/\s+/) ?? [],
  )
  for (const pattern of patterns.filter(Boolean)) {
    const absolutePattern = resolve(configDirectory, pattern.replaceAll('"', ""))
    for (const path of globSync(absolutePattern, { cwd: configDirectory, absolute: true })) {
      const realPath = realpathSync(path)
      if (includes.has(realPath)) continue
      const content = readTextIfExists(realPath) ?? ""
      includes.set(realPath, content)
      collectIncludes(content, configDirectory, includes)
    }
  }
}

/** Returns the content of each file that the ssh configuration `configPath` includes, by real path. */
export function readSshIncludes(configPath: string): Map<string, string> {
  const includes = new Map<string, string>()
  try {
    collectIncludes(readTextIfExists(configPath) ?? "", dirname(configPath), includes)
  } catch (error) {
    logError(`read the files that ${configPath} includes`, error)
  }
  return includes
}

/** Writes the copies, and returns bubblewrap's arguments that mount them. Root has no user namespace, and needs none. */
export function prepareSshConfigMounts(): string[] {
  if (process.getuid?.() === 0) return []
  cachedIncludes ??= readSshIncludes(SYSTEM_CONFIG_PATH)
  return [...cachedIncludes].flatMap(([path, content]) => {
    const copyPath = join(getUserStateDirectory(), "ssh", computeSha256(content).slice(0, 16))
    writeFileIfChanged(copyPath, content, 0o600)
    return ["--ro-bind", copyPath, path]
  })
}
