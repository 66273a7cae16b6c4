import { z } from "zod"
import { CodeforgeError, type ObjectId } from "../util/index.ts"
import type { Comment, InlineComment, PullRequest, PullRequestInput } from "./forge.ts"
import { GitHubForge } from "./github.ts"
import { createHeadMismatchError } from "./wait-for-commit.ts"

const listItemSchema = z.object({
  number: z.number(),
  head: z.object({ ref: z.string(), repo_id: z.number(), repo: z.object({ full_name: z.string() }).nullish() }),
  base: z.object({ repo_id: z.number() }),
})

const reviewSchema = z.object({ state: z.string() })

/** Gitea ignores `per_page`, and by default serves at most 50 items per page. */
const PAGE_SIZE_QUERY = { limit: "50" }

/** Gitea's API is compatible with GitHub's, except for the overridden methods. */
export class GiteaForge extends GitHubForge {
  /** Gitea responds with a bare 500 for an unknown `number`, so the pull request is requested first to get a 404. */
  override async listComments(number: number): Promise<Comment[]> {
    await this.getPullRequest(number)
    return super.listComments(number)
  }

  /** Gitea accepts any line and shows the comment on the newest commit, so `commit` must still be the head. */
  override async createInlineComments(
    number: number,
    commit: ObjectId,
    comments: readonly InlineComment[],
  ): Promise<void> {
    if ((await this.getPullRequest(number)).headCommit !== commit) throw createHeadMismatchError(number, commit)
    // Gitea adds new comments to the user's pending review and submits it, which would publish their drafts.
    const reviews = await this.client.listItems(`/pulls/${number}/reviews`, reviewSchema, PAGE_SIZE_QUERY)
    if (reviews.some(({ state }) => state === "PENDING")) {
      throw new CodeforgeError("PULL_REQUEST_REVIEW_PENDING", `Pull request #${number} has an unsubmitted review.`, {
        hint: "Submit or delete it, so that later findings can be posted on their lines.",
      })
    }
    await this.createReview(number, commit, comments)
  }

  /** Gitea cannot filter by head branch. */
  override async findOpenPullRequest(branch: string): Promise<PullRequest | undefined> {
    const fork = this.endpoint.fork?.toLowerCase()
    const pulls = await this.client.listItems("/pulls", listItemSchema, { state: "open", ...PAGE_SIZE_QUERY })
    const pull = pulls
      .filter(({ head }) => head.ref === branch)
      .find(({ head, base }) => (fork ? head.repo?.full_name.toLowerCase() === fork : head.repo_id === base.repo_id))
    return pull && this.getPullRequest(pull.number)
  }

  /** On Gitea a draft is a pull request whose title has this prefix. */
  protected override formatCreationFields({ title, isDraft }: PullRequestInput): object {
    return { title: isDraft ? `WIP: ${title}` : title }
  }

  protected override formatLinePosition(line: number): object {
    return { new_position: line }
  }
}
