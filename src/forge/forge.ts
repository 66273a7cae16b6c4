import type { ObjectId } from "../util/index.ts"

export type ForgeKind = "github" | "gitlab" | "gitea"

/** A pull request, or a GitLab merge request. */
export interface PullRequest {
  readonly number: number
  readonly title: string
  readonly body: string
  readonly url: string
  readonly isOpen: boolean
  readonly isDraft: boolean
  readonly headCommit: ObjectId
  readonly headBranch: string
  readonly baseBranch: string
}

export interface PullRequestInput {
  /** The branch that holds the change. It must already be pushed, to the fork if there is one. */
  readonly branch: string
  /** The branch to merge into. */
  readonly target: string
  readonly title: string
  /** Sent verbatim: the caller must sanitize text written by a user or a model. */
  readonly body: string
  readonly isDraft?: boolean
}

export interface ForgeUser {
  readonly id: number
  readonly login: string
}

/** A comment in a pull request's conversation. */
export interface Comment {
  /** Increases with creation time. */
  readonly id: number
  /** Absent if the account was deleted. */
  readonly author?: ForgeUser
  readonly text: string
  readonly url: string
}

/** A comment on one line of a pull request's diff. */
export interface InlineComment {
  readonly path: string
  /** The number, in the new file, of a line that the pull request adds. */
  readonly line: number
  readonly text: string
}

/** One repository on GitHub, GitLab or Gitea. `number` is a pull request's. Failures throw a `CodeforgeError`. */
export interface Forge {
  readonly kind: ForgeKind
  /** The name of the git remote that points at this repository, or its URL if none does. */
  readonly remote: string
  /** Returns the remote's ref for the pull request's head, such as `refs/pull/7/head`. */
  getHeadRef(number: number): string
  getPullRequest(number: number): Promise<PullRequest>
  /** Returns the open pull request of `branch`. A branch of that name in somebody else's fork does not count. */
  findOpenPullRequest(branch: string): Promise<PullRequest | undefined>
  createPullRequest(input: PullRequestInput): Promise<PullRequest>
  /** Replaces the description with `body`, and changes nothing else. */
  updateDescription(number: number, body: string): Promise<void>
  /** Returns the conversation, oldest first, without inline comments or system notes. */
  listComments(number: number): Promise<Comment[]>
  createComment(number: number, text: string): Promise<Comment>
  /** Comments on lines of `commit`. If the forge rejects some positions, posts the other comments and then throws. */
  createInlineComments(number: number, commit: ObjectId, comments: readonly InlineComment[]): Promise<void>
  hasWriteAccess(user: ForgeUser): Promise<boolean>
}
