import { z } from "zod"
import type { ObjectId } from "../util/index.ts"
import type { ForgeEndpoint } from "./endpoint.ts"
import type { Comment, Forge, ForgeUser, InlineComment, PullRequest, PullRequestInput } from "./forge.ts"
import { type ForgeHttpError, hasHttpStatus } from "./http-error.ts"
import { ignoreNotFound, RestClient } from "./rest-client.ts"
import type { Token } from "./token.ts"
import { waitForCommit } from "./wait-for-commit.ts"

const mergeRequestSchema = z
  .object({
    iid: z.number(),
    title: z.string(),
    description: z.string().nullish(),
    web_url: z.string(),
    state: z.string(),
    draft: z.boolean().default(false),
    sha: z.string().nullish(),
    source_branch: z.string(),
    target_branch: z.string(),
  })
  .transform(
    (request): PullRequest => ({
      number: request.iid,
      title: request.title,
      body: request.description ?? "",
      url: request.web_url,
      isOpen: request.state === "opened",
      isDraft: request.draft,
      headCommit: request.sha ?? "",
      headBranch: request.source_branch,
      baseBranch: request.target_branch,
    }),
  )

const diffVersionSchema = z.object({
  id: z.number(),
  base_commit_sha: z.string().nullable(),
  start_commit_sha: z.string().nullable(),
  head_commit_sha: z.string().nullable(),
})

const diffFilesSchema = z.object({ diffs: z.array(z.object({ old_path: z.string(), new_path: z.string() })) })

const noteSchema = z.object({
  id: z.number(),
  body: z.string(),
  type: z.string().nullish(),
  system: z.boolean().optional(),
  author: z.object({ id: z.number(), username: z.string() }).nullish(),
})

const DEVELOPER_ACCESS_LEVEL = 30

async function getProjectId(client: RestClient): Promise<number> {
  return (await client.requestJson("GET ", z.object({ id: z.number() }))).id
}

/** gitlab.com and self-managed GitLab. */
export class GitLabForge implements Forge {
  readonly kind = "gitlab"
  private readonly client: RestClient
  /** The client for the project that branches are pushed to. */
  private readonly sourceClient: RestClient

  constructor(
    readonly remote: string,
    private readonly endpoint: ForgeEndpoint,
    token: Token,
  ) {
    const { apiUrl, repository, fork = repository } = endpoint
    this.client = new RestClient(`${apiUrl}/projects/${encodeURIComponent(repository)}`, token)
    this.sourceClient = new RestClient(`${apiUrl}/projects/${encodeURIComponent(fork)}`, token)
  }

  getHeadRef(number: number): string {
    return `refs/merge-requests/${number}/head`
  }

  getPullRequest(number: number): Promise<PullRequest> {
    return this.client.requestJson(`GET /merge_requests/${number}`, mergeRequestSchema)
  }

  async findOpenPullRequest(branch: string): Promise<PullRequest | undefined> {
    const projectId = String(await getProjectId(this.sourceClient))
    const query = { state: "opened", source_branch: branch, source_project_id: projectId }
    return (await this.client.listItems("/merge_requests", mergeRequestSchema, query)).at(0)
  }

  /** A merge request is created through its source project. It is a draft if its title has the prefix. */
  async createPullRequest({ branch, target, title, body, isDraft }: PullRequestInput): Promise<PullRequest> {
    return this.sourceClient.requestJson("POST /merge_requests", mergeRequestSchema, {
      source_branch: branch,
      target_branch: target,
      target_project_id: this.endpoint.fork && (await getProjectId(this.client)),
      title: isDraft ? `Draft: ${title}` : title,
      description: body,
    })
  }

  async updateDescription(number: number, body: string): Promise<void> {
    await this.client.requestJson(`PUT /merge_requests/${number}`, z.unknown(), { description: body })
  }

  async listComments(number: number): Promise<Comment[]> {
    const notes = await this.client.listItems(`/merge_requests/${number}/notes`, noteSchema, { sort: "asc" })
    return notes
      .filter((note) => !note.system && note.type !== "DiffNote")
      .map((note) => this.convertNote(number, note))
  }

  async createComment(number: number, text: string): Promise<Comment> {
    const note = await this.client.requestJson(`POST /merge_requests/${number}/notes`, noteSchema, { body: text })
    return this.convertNote(number, note)
  }

  async createInlineComments(number: number, commit: ObjectId, comments: readonly InlineComment[]): Promise<void> {
    const { diffRefs, oldPaths } = await this.getDiffVersion(number, commit)
    let positionError: ForgeHttpError | undefined
    for (const { path, line, text } of comments) {
      const position = {
        ...diffRefs,
        position_type: "text",
        old_path: oldPaths.get(path) ?? path,
        new_path: path,
        new_line: line,
      }
      try {
        await this.client.requestJson(`POST /merge_requests/${number}/discussions`, z.unknown(), {
          body: text,
          position,
        })
      } catch (error) {
        // GitLab rejects a position on an unchanged line of a renamed file. The remaining comments may be valid.
        if (!hasHttpStatus(error, 400)) throw error
        positionError ??= error
      }
    }
    if (positionError) throw positionError
  }

  async hasWriteAccess({ id }: ForgeUser): Promise<boolean> {
    const memberSchema = z.object({ access_level: z.number() })
    const member = await this.client.requestJson(`GET /members/all/${id}`, memberSchema).catch(ignoreNotFound)
    return member !== undefined && member.access_level >= DEVELOPER_ACCESS_LEVEL
  }

  /** Returns the three commits that identify GitLab's diff version for `commit`, and each file's path before renames. */
  private async getDiffVersion(
    number: number,
    commit: ObjectId,
  ): Promise<{ diffRefs: object; oldPaths: Map<string, string> }> {
    const path = `/merge_requests/${number}/versions`
    const version = await waitForCommit(number, commit, async () =>
      (await this.client.listItems(path, diffVersionSchema)).find(({ head_commit_sha }) => head_commit_sha === commit),
    )
    const { diffs } = await this.client.requestJson(`GET ${path}/${version.id}`, diffFilesSchema)
    return {
      diffRefs: { base_sha: version.base_commit_sha, start_sha: version.start_commit_sha, head_sha: commit },
      oldPaths: new Map(diffs.map((file) => [file.new_path, file.old_path])),
    }
  }

  private convertNote(number: number, { id, body, author }: z.infer<typeof noteSchema>): Comment {
    const { webUrl, repository } = this.endpoint
    const url = `${webUrl}/${repository}/-/merge_requests/${number}#note_${id}`
    return { id, text: body, url, author: author ? { id: author.id, login: author.username } : undefined }
  }
}
