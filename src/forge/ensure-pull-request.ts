import cliTruncate from "cli-truncate"
import type { FileReader } from "../git/index.ts"
import { joinParagraphs } from "../util/index.ts"
import { normalizeComment } from "./comment-format.ts"
import { type DescriptionSection, formatSection, replaceSection, type SectionStatus } from "./description.ts"
import type { Forge, PullRequest, PullRequestInput } from "./forge.ts"
import { ignoreNotFound } from "./rest-client.ts"
import { readPullRequestTemplate } from "./template.ts"

/** `target`, `title`, `isDraft` and `targetFiles` apply only to a new pull request. */
export interface EnsurePullRequestOptions extends Omit<PullRequestInput, "body"> {
  readonly section: DescriptionSection
  /** The pull request that an earlier call returned for `branch`. */
  readonly previousNumber?: number
  /** The files of the target branch, which hold the pull request template. */
  readonly targetFiles?: FileReader
}

export interface EnsuredPullRequest {
  readonly pullRequest: PullRequest
  readonly isNew: boolean
  readonly sectionStatus: SectionStatus
}

/** The lowest limit of the three forges, 255 characters, minus space for a draft prefix. */
const MAX_TITLE_LENGTH = 240

/** Tries `previousNumber` first, since a search by `branch` finds nothing if the remote URL has a former owner. */
async function findPullRequest(
  forge: Forge,
  branch: string,
  previousNumber?: number,
): Promise<PullRequest | undefined> {
  const previous = previousNumber ? await forge.getPullRequest(previousNumber).catch(ignoreNotFound) : undefined
  return previous?.isOpen && previous.headBranch === branch ? previous : forge.findOpenPullRequest(branch)
}

/** Opens a pull request for `options.branch`. If one is open, updates only Codeforge's section of its description. */
export async function ensurePullRequest(forge: Forge, options: EnsurePullRequestOptions): Promise<EnsuredPullRequest> {
  const { section, targetFiles, previousNumber, ...input } = options
  const pullRequest = await findPullRequest(forge, input.branch, previousNumber)
  if (!pullRequest) {
    const template = targetFiles && (await readPullRequestTemplate(targetFiles, forge.kind))
    const title = cliTruncate(input.title, MAX_TITLE_LENGTH)
    const body = joinParagraphs(formatSection(section), template)
    return {
      pullRequest: await forge.createPullRequest({ ...input, title, body }),
      isNew: true,
      sectionStatus: "current",
    }
  }
  const { description, status } = replaceSection(pullRequest.body, section)
  if (normalizeComment(description) !== normalizeComment(pullRequest.body)) {
    await forge.updateDescription(pullRequest.number, description)
  }
  return { pullRequest, isNew: false, sectionStatus: status }
}
