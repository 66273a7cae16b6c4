// The two reviews that the benchmark compares.
import { rmSync } from "node:fs"
import { openRepository, Session } from "../../src/session/index.ts"
import { type Finding, formatBulletList, formatFinding, isBlockingFinding } from "../../src/util/index.ts"
import { createSettingsFile } from "../../tests/helpers/repo.ts"
import type { CaseCheckout } from "./cases.ts"
import type { Opencode, SubagentRun } from "./opencode.ts"

export interface ReviewOutput extends Omit<SubagentRun, "lastReply"> {
  /** What the judge reads. */
  readonly text: string
  /** The ids of the findings that would stop a landing. */
  readonly blockingIds: readonly string[]
}

/** Commits the change, and runs opencode's own /review on that commit. */
export function runStockReview(opencode: Opencode, { repo, head }: CaseCheckout, title: string): Promise<ReviewOutput> {
  const commit = repo.git("commit-tree", `${head}^{tree}`, "-p", "HEAD", "-m", title)
  repo.git("reset", "-q", "--hard", commit)
  return opencode.withSession(repo.path, async (session) => {
    const { lastReply, ...usage } = await opencode.runCommand(session, "review", commit)
    if (!lastReply) throw new Error("/review gave no answer.")
    return { ...usage, text: lastReply, blockingIds: [] }
  })
}

function formatOutput(findings: readonly Finding[]): Pick<ReviewOutput, "text" | "blockingIds"> {
  return {
    text: formatBulletList(findings.filter(({ severity }) => severity !== "note").map(formatFinding)),
    blockingIds: findings.filter(isBlockingFinding).flatMap(({ id }) => id ?? []),
  }
}

/** Makes the change in a session whose prompt is `title`, and runs `/merge --dry-run` without the project's checks. */
export async function runCodeforgeReview(
  opencode: Opencode,
  { repo, base, head }: CaseCheckout,
  title: string,
): Promise<ReviewOutput> {
  repo.write({ ...createSettingsFile({ checks: {} }), ".git/info/exclude": "/.codeforge/\n" })
  const patchFile = repo.resolvePath(".git/change.patch")
  repo.git("diff-tree", "--patch", "--binary", `--output=${patchFile}`, base, head)
  return opencode.withSession(repo.path, async (address) => {
    const post = (action: string, body: object) =>
      opencode.client.callApi(address, "POST", `/session/${address.id}/${action}`, { agent: "build", ...body })
    await post("message", { noReply: true, parts: [{ type: "text", text: title }] })
    await post("shell", { command: `git apply '${patchFile}'` })
    const { lastReply: _, ...usage } = await opencode.runCommand(address, "merge", "--dry-run")
    const repository = await openRepository(repo.path)
    const record = repository && new Session(repository, address.id).state.review.records.at(-1)
    if (!record)
      throw new Error(`Codeforge got no verdict:\n${(await opencode.client.readTranscript(address)).join("\n")}`)
    return { ...usage, ...formatOutput(record.findings) }
  })
}

/** Deletes the worktrees that Codeforge made for `checkout`. They are outside it, in the developer's data directory. */
export async function removeWorktrees(checkout: string): Promise<void> {
  const repository = await openRepository(checkout)
  if (repository) rmSync(repository.worktreesDirectory, { recursive: true, force: true, maxRetries: 10 })
}
