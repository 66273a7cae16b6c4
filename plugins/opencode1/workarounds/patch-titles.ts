// Tested on opencode 1.19.5. Its terminal titles each file of an `apply_patch` call with a path from the call's metadata.
import { isAbsolute, relative, resolve } from "node:path"
import { isWithin } from "../../../src/util/index.ts"
import type { HookOutput } from "../types.ts"

interface PatchedFile {
  filePath: string
  /** Relative to the project's root. For a moved file, it is the new path. */
  relativePath: string
}

export interface PatchDirectories {
  readonly projectRoot: string
  /** Holds the links to worktrees. */
  readonly symlinkDirectory: string
}

/** Replaces each path through a worktree's link in the metadata of `result` with the project's own path. */
export function restorePatchTitles(
  result: HookOutput<"tool.execute.after">,
  { projectRoot, symlinkDirectory }: PatchDirectories,
): void {
  function toProjectPath(path: string): string {
    const absolutePath = resolve(projectRoot, path)
    if (!isWithin(symlinkDirectory, absolutePath)) return path
    const projectPath = relative(symlinkDirectory, absolutePath).replace(/^[^\\/]+[\\/]/, "")
    return isAbsolute(path) ? resolve(projectRoot, projectPath) : projectPath
  }
  const files: PatchedFile[] = result.metadata?.files ?? []
  for (const file of files) {
    file.filePath = toProjectPath(file.filePath)
    file.relativePath = toProjectPath(file.relativePath)
  }
}
