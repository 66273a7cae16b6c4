// Reads the pull requests of Code Review Bench (github.com/withmartian/code-review-benchmark), and fetches their commits.
import { mkdirSync, readdirSync, readFileSync } from "node:fs"
import { basename, join } from "node:path"
import { z } from "zod"
import { connectForge, fetchPullRequest } from "../../src/forge/index.ts"
import { createTempDirectory, openDirectory } from "../../tests/helpers/repo.ts"
import type { GitDirectory } from "../projects.ts"

const goldenCommentSchema = z.object({ comment: z.string(), severity: z.string(), category: z.string() })
const goldenFileSchema = z.array(
  z.object({ pr_title: z.string(), url: z.url(), comments: z.array(goldenCommentSchema) }),
)

/** A defect that the benchmark's authors verified. */
export type GoldenComment = z.infer<typeof goldenCommentSchema>
export type ReviewCase = z.infer<typeof goldenFileSchema>[number]

/** A checkout that is on `base`, and has `head` too. */
export interface CaseCheckout {
  readonly repo: GitDirectory
  readonly base: string
  readonly head: string
}

/** Returns the cases of `projects`, by default all, from the checkout at `benchmarkDirectory`. */
export function readCases(benchmarkDirectory: string, projects?: readonly string[]): ReviewCase[] {
  const directory = join(benchmarkDirectory, "offline", "golden_comments")
  const fileNames = readdirSync(directory).filter((fileName) => fileName.endsWith(".json"))
  const knownProjects = fileNames.map((fileName) => basename(fileName, ".json"))
  return (projects ?? knownProjects).flatMap((project) => {
    if (!knownProjects.includes(project)) throw new Error(`No project is named "${project}". Known: ${knownProjects}.`)
    return goldenFileSchema.parse(JSON.parse(readFileSync(join(directory, `${project}.json`), "utf8")))
  })
}

/** Returns a new checkout of the pull request at `url`. Its commits are fetched into `cacheDirectory` only once. */
export async function checkOutCase(url: string, cacheDirectory: string): Promise<CaseCheckout> {
  const [, origin, repositoryName = "", number] =
    /^(https?:\/\/[^/]+)\/([\w-]+\/\w[\w.-]*)\/pull\/(\d+)/.exec(url) ?? []
  if (!number) throw new Error(`${url} is not the URL of a pull request.`)
  const cache = openDirectory(join(cacheDirectory, repositoryName))
  mkdirSync(cache.path, { recursive: true })
  cache.git("init", "-q")
  const [baseRef, headRef] = [`refs/benchmark/${number}/base`, `refs/benchmark/${number}/head`]
  if (!cache.git("for-each-ref", headRef)) {
    cache.git("config", "remote.origin.url", `${origin}/${repositoryName}.git`)
    const fetched = await fetchPullRequest(cache.path, await connectForge(cache.path, "github"), Number(number))
    cache.git("update-ref", baseRef, fetched.base)
    cache.git("update-ref", headRef, fetched.head)
  }
  const [base, head] = [cache.git("rev-parse", baseRef), cache.git("rev-parse", headRef)]

  const repo = openDirectory(createTempDirectory("repo-"))
  repo.git("init", "-qb", "main")
  repo.write({ ".git/objects/info/alternates": cache.resolvePath(".git/objects") })
  repo.git("config", "user.name", "Benchmark")
  repo.git("config", "user.email", "benchmark@example.com")
  repo.git("reset", "-q", "--hard", base)
  return { repo, base, head }
}
