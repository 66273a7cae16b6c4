import { z } from "zod"
import { parseDiffLines } from "../git/index.ts"
import type { ObjectId } from "../util/index.ts"
import type { ForgeEndpoint } from "./endpoint.ts"
import type { Comment, Forge, ForgeKind, ForgeUser, InlineComment, PullRequest, PullRequestInput } from "./forge.ts"
import { hasHttpStatus } from "./http-error.ts"
import { ignoreNotFound, RestClient } from "./rest-client.ts"
import type { Token } from "./token.ts"
import { waitForCommit } from "./wait-for-commit.ts"

const pullRequestSchema = z
  .object({
    number: z.number(),
    title: z.string(),
    body: z.string().nullish(),
    html_url: z.string(),
    state: z.string(),
    draft: z.boolean().default(false),
    head: z.object({ sha: z.string(), ref: z.string() }),
    base: z.object({ ref: z.string() }),
  })
  .transform(
    ({ number, title, body, html_url, state, draft, head, base }): PullRequest => ({
      number,
      title,
      body: body ?? "",
      url: html_url,
      isOpen: state === "open",
      isDraft: draft,
      headCommit: head.sha,
      headBranch: head.ref,
      baseBranch: base.ref,
    }),
  )

const commentSchema = z
  .object({
    id: z.number(),
    body: z.string().default(""),
    html_url: z.string().default(""),
    user: z.object({ id: z.number().default(0), login: z.string() }).nullish(),
  })
  .transform(
    ({ id, body, html_url, user }): Comment => ({
      id,
      text: body,
      url: html_url,
      author: user ? { id: user.id, login: user.login } : undefined,
    }),
  )

const fileSchema = z.object({ filename: z.string(), patch: z.string().optional() })

const WRITE_PERMISSIONS = ["write", "admin", "owner"]

function getOwner(repository: string): string {
  return repository.slice(0, repository.indexOf("/"))
}

/** github.com and GitHub Enterprise. */
export class GitHubForge implements Forge {
  readonly kind: ForgeKind
  protected readonly client: RestClient

  constructor(
    readonly remote: string,
    protected readonly endpoint: ForgeEndpoint,
    token: Token,
  ) {
    this.kind = endpoint.kind
    this.client = new RestClient(`${endpoint.apiUrl}/repos/${endpoint.repository}`, token)
  }

  getHeadRef(number: number): string {
    return `refs/pull/${number}/head`
  }

  getPullRequest(number: number): Promise<PullRequest> {
    return this.client.requestJson(`GET /pulls/${number}`, pullRequestSchema)
  }

  async findOpenPullRequest(branch: string): Promise<PullRequest | undefined> {
    const { repository, fork = repository } = this.endpoint
    // GitHub ignores a `head` filter that lacks the owner.
    const query = { state: "open", head: `${getOwner(fork)}:${branch}` }
    const pulls = await this.client.listItems("/pulls", pullRequestSchema, query)
    return pulls.find((pull) => pull.headBranch === branch)
  }

  createPullRequest(input: PullRequestInput): Promise<PullRequest> {
    const { branch, target, body } = input
    const { fork } = this.endpoint
    const head = fork ? `${getOwner(fork)}:${branch}` : branch
    const fields = { head, base: target, body, ...this.formatCreationFields(input) }
    return this.client.requestJson("POST /pulls", pullRequestSchema, fields)
  }

  async updateDescription(number: number, body: string): Promise<void> {
    await this.client.requestJson(`PATCH /pulls/${number}`, z.unknown(), { body })
  }

  listComments(number: number): Promise<Comment[]> {
    return this.client.listItems(`/issues/${number}/comments`, commentSchema)
  }

  createComment(number: number, text: string): Promise<Comment> {
    return this.client.requestJson(`POST /issues/${number}/comments`, commentSchema, { body: text })
  }

  /** GitHub rejects the whole review with 422 if it has not yet processed `commit`, or if a line is not in its diff. */
  async createInlineComments(number: number, commit: ObjectId, comments: readonly InlineComment[]): Promise<void> {
    try {
      await this.createReview(number, commit, comments)
    } catch (error) {
      if (!hasHttpStatus(error, 422)) throw error
      await waitForCommit(number, commit, async () => (await this.getPullRequest(number)).headCommit === commit)
      const commentsInDiff = await this.filterCommentsInDiff(number, comments)
      if (commentsInDiff.length > 0) await this.createReview(number, commit, commentsInDiff)
      if (commentsInDiff.length < comments.length) throw error
    }
  }

  async hasWriteAccess({ login }: ForgeUser): Promise<boolean> {
    const path = `/collaborators/${encodeURIComponent(login)}/permission`
    const access = await this.client
      .requestJson(`GET ${path}`, z.object({ permission: z.string() }))
      .catch(ignoreNotFound)
    return access !== undefined && WRITE_PERMISSIONS.includes(access.permission)
  }

  /** `head_repo` is required for a fork that has the same owner as its parent. */
  protected formatCreationFields({ title, isDraft }: PullRequestInput): object {
    const { repository, fork } = this.endpoint
    const hasSameOwner = fork && getOwner(fork).toLowerCase() === getOwner(repository).toLowerCase()
    return { title, draft: isDraft, head_repo: hasSameOwner ? fork : undefined }
  }

  protected formatLinePosition(line: number): object {
    return { line, side: "RIGHT" }
  }

  protected async createReview(number: number, commit: ObjectId, comments: readonly InlineComment[]): Promise<void> {
    await this.client.requestJson(`POST /pulls/${number}/reviews`, z.unknown(), {
      event: "COMMENT",
      commit_id: commit,
      body: "Codeforge's findings on changed lines.",
      comments: comments.map(({ path, line, text }) => ({ path, body: text, ...this.formatLinePosition(line) })),
    })
  }

  /** GitHub's diff omits the unchanged lines of a renamed file, and very large files. */
  private async filterCommentsInDiff(number: number, comments: readonly InlineComment[]): Promise<InlineComment[]> {
    const files = await this.client.listItems(`/pulls/${number}/files`, fileSchema)
    const patches = new Map(files.map(({ filename, patch }) => [filename, patch]))
    return comments.filter(({ path, line }) =>
      [...parseDiffLines(patches.get(path) ?? "")].some((row) => row.line === line && /added|context/.test(row.kind)),
    )
  }
}
