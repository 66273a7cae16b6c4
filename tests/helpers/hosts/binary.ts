// The pinned opencode binaries. They are downloaded on first use and cached outside the package, because both
// generations name their command `opencode` and each download is for one platform.
import { execSync } from "node:child_process"
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"

/** opencode's major version. */
export type Generation = 1 | 2

export const GENERATIONS: readonly Generation[] = [1, 2]
export const HOST_VERSIONS: Readonly<Record<Generation, string>> = { 1: "1.19.5", 2: "2.2.5" }

const IS_WINDOWS = process.platform === "win32"
const PLATFORM = `${IS_WINDOWS ? "windows" : process.platform}-${process.arch}`
const PACKAGES: Readonly<Record<Generation, string>> = { 1: `opencode-${PLATFORM}`, 2: `@opencode/cli-${PLATFORM}` }

/** Returns the path of the binary for `generation`, and downloads it first if it is not cached. */
export function ensureHostBinary(generation: Generation): string {
  const cacheDirectory = join(tmpdir(), "opencode-hosts", HOST_VERSIONS[generation])
  const binary = join(
    cacheDirectory,
    "node_modules",
    PACKAGES[generation],
    "bin",
    IS_WINDOWS ? "opencode.exe" : "opencode",
  )
  if (existsSync(binary)) return binary

  // Test files run in parallel, so each downloads into its own directory and the first to finish fills the cache.
  mkdirSync(dirname(cacheDirectory), { recursive: true })
  const downloadDirectory = mkdtempSync(`${cacheDirectory}-`)
  try {
    writeFileSync(join(downloadDirectory, "package.json"), "{}")
    execSync(`npm install --ignore-scripts --no-audit --no-fund ${PACKAGES[generation]}@${HOST_VERSIONS[generation]}`, {
      cwd: downloadDirectory,
      env: { ...process.env, HOME: process.env.CODEFORGE_TEST_REAL_HOME ?? process.env.HOME },
      stdio: "pipe",
    })
    if (!existsSync(binary)) {
      rmSync(cacheDirectory, { recursive: true, force: true })
      renameSync(downloadDirectory, cacheDirectory)
    }
  } finally {
    rmSync(downloadDirectory, { recursive: true, force: true })
  }
  return binary
}
