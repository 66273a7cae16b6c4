import { execFileSync } from "node:child_process"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { createTempDirectory } from "./repo.ts"

const SOURCE_PATH = fileURLToPath(new URL("casefold-fs.c", import.meta.url))

/**
 * Returns a directory on a case-insensitive file system: the native one, or else a FUSE mount. Without a C compiler
 * and libfuse 3 it returns `undefined`, or throws if CODEFORGE_TEST_REQUIRE_CASEFOLD is set.
 */
export function mountCaseInsensitiveDirectory() {
  const path = createTempDirectory("casefold-")
  if (existsSync(path.replace("casefold-", "CASEFOLD-"))) return { path, unmount() {} }
  try {
    const program = join(createTempDirectory(), "casefold-fs")
    const compile = 'cc -o "$0" "$1" $(pkg-config --cflags --libs fuse3)'
    execFileSync("sh", ["-c", compile, program, SOURCE_PATH], { stdio: "pipe" })
    execFileSync(program, [createTempDirectory(), path], { stdio: "pipe" })
    return { path, unmount: () => void execFileSync("fusermount3", ["-uz", path]) }
  } catch (error) {
    if (process.env.CODEFORGE_TEST_REQUIRE_CASEFOLD) throw error
    return undefined
  }
}
