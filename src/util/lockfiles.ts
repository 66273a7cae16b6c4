import { posix } from "node:path"

const LOCKFILES = new Set([
  ...["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "deno.lock"],
  ...["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml", "pixi.lock", "conda-lock.yml"],
  ...["Cargo.lock", "go.sum", "go.work.sum", "gradle.lockfile", "packages.lock.json", "paket.lock", "conan.lock"],
  ...["Gemfile.lock", "composer.lock", "mix.lock", "pubspec.lock", "Podfile.lock", "Package.resolved"],
  ...["flake.lock", "MODULE.bazel.lock", ".terraform.lock.hcl"],
])

/** Whether `path` is a package manager's lockfile. Names match exactly: with `*.lock`, any file could evade review. */
export function isLockfile(path: string): boolean {
  return LOCKFILES.has(posix.basename(path))
}
