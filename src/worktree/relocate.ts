// Points the copies of ignored files at the worktree.

import { isUtf8 } from "node:buffer"
import { readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs"
import { basename, join } from "node:path"
import { listDirectory, lstatIfExists } from "../util/index.ts"
import { walkCopiedEntries } from "./copied-entries.ts"
import { findDependencyDirectory, getDependencyKind, isDependencyPath, isEditableInstallFile } from "./dependencies.ts"
import { createPathRewriter, rewriteEnvFile } from "./path-mapping.ts"
import type { SessionPaths } from "./paths.ts"

const MAX_TEXT_FILE_BYTES = 16 * 1024 * 1024
const ENV_FILE_NAME = /^\.env|\.env$/
const UTF16_BYTE_ORDER_MARK = Buffer.from([0xff, 0xfe])

function listChildPaths(directory: string): string[] {
  return listDirectory(directory).map((name) => join(directory, name))
}

/** Returns the files in a dependency `directory` that hold absolute paths: launchers, editable installs and state. */
function listRelocatableFiles(directory: string): string[] {
  const kind = getDependencyKind(directory)
  if (kind === "composer") return []
  if (kind === "node") {
    const pnpmStateFiles = listChildPaths(directory).filter((file) =>
      basename(file).startsWith(".pnpm-workspace-state"),
    )
    return [...listChildPaths(join(directory, ".bin")), ...pnpmStateFiles]
  }
  const libraryDirectories = [...listChildPaths(join(directory, "lib")), join(directory, "Lib")]
  const editableInstalls = libraryDirectories
    .flatMap((library) => listChildPaths(join(library, "site-packages")))
    .filter(isEditableInstallFile)
  return [...listChildPaths(join(directory, "bin")), ...listChildPaths(join(directory, "Scripts")), ...editableInstalls]
}

/** Returns an encoding that preserves every byte of `content`, or `undefined` if it is binary. */
function detectEncoding(content: Buffer): BufferEncoding | undefined {
  if (content.subarray(0, 2).equals(UTF16_BYTE_ORDER_MARK) && content.length % 2 === 0) return "utf16le"
  if (content.includes(0)) return undefined
  return isUtf8(content) ? "utf8" : "latin1"
}

/** Applies `rewrite` to `file` if it is a regular text file. Its mode and mtime stay the same. */
function rewriteFile(file: string, rewrite: (text: string) => string): void {
  const stats = lstatIfExists(file)
  if (!stats?.isFile() || stats.size > MAX_TEXT_FILE_BYTES) return
  const content = readFileSync(file)
  const encoding = detectEncoding(content)
  if (!encoding) return
  const text = content.toString(encoding)
  const rewrittenText = rewrite(text)
  if (rewrittenText === text) return
  // The file may be read-only.
  rmSync(file)
  writeFileSync(file, rewrittenText, { encoding, mode: Number(stats.mode) })
  utimesSync(file, stats.atime, stats.mtime)
}

/** Replaces the checkout's path with the worktree's in the text files among the copied `paths`. */
export function relocateCopiedPaths(sessionPaths: SessionPaths, paths: readonly string[]): void {
  const { worktree } = sessionPaths
  const files = new Set<string>()
  for (const path of paths) {
    const fullPath = join(worktree, path)
    if (isDependencyPath(worktree, path)) {
      const directory = getDependencyKind(fullPath) ? path : (findDependencyDirectory(worktree, path) ?? path)
      for (const file of listRelocatableFiles(join(worktree, directory))) files.add(file)
    } else if (!lstatIfExists(fullPath)?.isSymbolicLink()) {
      for (const { file } of walkCopiedEntries(fullPath)) files.add(file)
    }
  }
  const rewritePaths = createPathRewriter(sessionPaths)
  const rewriteVariables = (text: string): string => rewriteEnvFile(sessionPaths, text)
  for (const file of files) rewriteFile(file, ENV_FILE_NAME.test(basename(file)) ? rewriteVariables : rewritePaths)
}
