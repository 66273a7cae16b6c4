// The stored state of a session. Renaming a field needs a migration: zod strips unknown keys and fills in defaults.
import { z } from "zod"
import { storedFindingSchema, VERDICTS } from "../util/index.ts"
import { copiedIgnoredFilesSchema } from "../worktree/index.ts"

const objectIdSchema = z.string().regex(/^[0-9a-f]{40,64}$/)
const stringsSchema = z.array(z.string())

const identitySchema = z.object({
  id: z.string(),
  hostSessionId: z.string(),
  /** The path of the user's working tree in which the session began. */
  checkout: z.string(),
  title: z.string().default(""),
  /** False after `/isolate off`: the agent edits the checkout directly. */
  isolated: z.boolean().default(true),
  /** In ms since the epoch. */
  lastActiveAt: z.number().default(0),
})

const revisionsSchema = z.object({
  /** The user's commit that the session is based on. Missing in a repository without commits. */
  baseCommit: objectIdSchema.optional(),
  /** `baseCommit` plus the user's uncommitted edits. */
  baseTree: objectIdSchema,
  /** `baseTree` plus the agent's edits. */
  workTree: objectIdSchema,
  /** The worktree's HEAD, if it differs from `baseCommit`. */
  headCommit: objectIdSchema.optional(),
})
export type SessionRevisions = z.infer<typeof revisionsSchema>
export type RebaseBase = Pick<SessionRevisions, "baseCommit" | "baseTree">

const treePairSchema = revisionsSchema.pick({ baseTree: true, workTree: true })
export type TreePair = z.infer<typeof treePairSchema>

const worktreeSchema = z.object({
  /**
   * - `active`: the files are authoritative, and `revisions` is their last capture.
   * - `inactive`: there is no change. The files remain for the next turn, and are evicted sooner.
   * - `needs-checkout`: `revisions` is authoritative, and the files may differ or be missing.
   */
  status: z.enum(["active", "inactive", "needs-checkout"]).default("active"),
  /** The host session's working directory is the worktree, so the directory must not be removed. */
  isHostCwd: z.boolean().default(false),
  /** With `isHostCwd`, whether that working directory is the worktree's root, and not a subdirectory. */
  isHostCwdAtRoot: z.boolean().optional(),
  copiedIgnoredFiles: copiedIgnoredFilesSchema.default({}),
  /** Paths that count as ignored even while a tree with a different .gitignore is checked out. */
  forcedIgnoredPaths: stringsSchema.default([]),
  /** Ignored files that were moved out of the worktree, and are restored when it is next opened. */
  ignoredFilesBackup: z.object({ directory: z.string(), paths: stringsSchema }).optional(),
  /** A hash of the `setup` command and the lockfiles, as of its last successful run. */
  setupDigest: z.string().optional(),
  /** Set while HEAD is on the session's copy of the target for a commit. `previousTip` is the value to restore. */
  commitBranch: z.object({ name: z.string(), previousTip: objectIdSchema.optional() }).optional(),
})

const syncSchema = z.object({
  /** The agent is running a git command that may overwrite the user's uncommitted edits in the worktree. */
  destructiveCommandRunning: z.boolean().default(false),
  /** The paths with uncommitted user edits that such commands have touched since the last sync. */
  overwrittenUserPaths: stringsSchema.default([]),
  /** Edits that the user has reverted or stashed, but that a commit of the agent's contains. */
  revertedUserEdits: z
    .array(z.object({ path: z.string(), before: objectIdSchema.optional(), after: objectIdSchema.optional() }))
    .default([]),
  /** Each commit that the agent pushed to a remote branch that it created. `key` is a hash of the URL and the ref. */
  pushedBranches: z.array(z.object({ key: z.string(), oid: objectIdSchema })).default([]),
})

const retentionSchema = z.object({
  /** Whether the refs that protect the session's objects from `git gc` exist. */
  hasRefs: z.boolean().default(false),
  /** Additional trees to protect, such as a fix that was rolled back. */
  trees: z.array(objectIdSchema).default([]),
  /** The session's own branches, tags and stash entries, as of the end of the last turn. The object store has them. */
  sessionRefs: z.array(z.object({ name: z.string(), oid: objectIdSchema })).default([]),
  /** Those that it had when its last change ended, each with the object store's ref that keeps it. */
  endedRefs: z.array(z.object({ name: z.string(), storeRef: z.string() })).default([]),
})

const undoSchema = z.object({
  /** One for each turn that changed files, oldest first. `after` is missing while the turn runs. */
  checkpoints: z
    .array(z.object({ messageId: z.string(), before: treePairSchema, after: treePairSchema.optional() }))
    .default([]),
  /** How many of the newest checkpoints are undone. */
  undoneCount: z.number().default(0),
  /** The last message before a landing, an apply or a discard. Undo does not go past it. */
  barrierMessageId: z.string().optional(),
})

const fileVersionSchema = z.object({ mode: z.string(), oid: objectIdSchema })

const includedPathsSchema = z.record(
  z.string(),
  z.object({
    source: z.enum(["applied", "requested"]),
    version: z.string().optional(),
    /** The checkout's file at its last apply, without and with the agent's applied edits. */
    appliedEdit: z.object({ before: fileVersionSchema.optional(), after: fileVersionSchema.optional() }).optional(),
  }),
)

const changeSchema = z.object({
  /** The branch that the change will land on. */
  target: z.string().optional(),
  planId: z.string().optional(),
  /** `digest`, `files` and `conflictedPaths` summarize the last capture, so that a status needs no git command. */
  digest: z.string().optional(),
  files: z
    .array(z.object({ path: z.string(), renamedFrom: z.string().optional(), added: z.number(), removed: z.number() }))
    .default([]),
  conflictedPaths: stringsSchema.default([]),
  /** Paths in which one of the agent's own git commands had a conflict. Markers added to them block a merge. */
  unmergedPaths: stringsSchema.default([]),
  /** The conflicts of the last rebase: the version of each path just after it, and the trees before it. */
  conflictState: z.object({ versions: z.record(z.string(), z.string()), before: treePairSchema }).optional(),
  /**
   * The checkout's uncommitted files that belong to the change, by `/apply` or requested with `--with-mine`.
   * `version` is set if the file has no edits of the user's.
   */
  includedUncommittedPaths: includedPathsSchema.default({}),
  /**
   * Set while `/merge --only` has removed the other paths from the revisions: the trees with those paths and without
   * them, and their entries of `includedUncommittedPaths`.
   */
  excluded: z
    .object({ whole: treePairSchema, selected: treePairSchema, includedUncommittedPaths: includedPathsSchema })
    .optional(),
  /** Commits of the user's that `headCommit` descends from and `baseCommit` does not, as after their amend or rebase. */
  formerBaseCommits: z.array(objectIdSchema).optional(),
  /** The checks that were detected before the first apply, which may have changed their definitions. */
  checksBeforeApply: z.record(z.string(), z.string()).optional(),
  /** The checkout's branch when the user was last told that it is not `target`. */
  notifiedBranch: z.string().optional(),
})
export type ChangeState = z.infer<typeof changeSchema>
export type IncludedUncommittedPaths = ChangeState["includedUncommittedPaths"]

const conversationSchema = z.object({
  /** What the user asked for since the change began. `reply` is the model's answer, if it edited nothing. */
  userPrompts: z
    .array(z.object({ text: z.string(), messageId: z.string().optional(), reply: z.string().optional() }))
    .default([]),
  /** The message that /undo has gone back to. */
  undoneFromMessageId: z.string().optional(),
})

const reviewRecordSchema = z.object({
  /** What was reviewed: "change", or the key of a plan, decision or pull request. */
  targetKey: z.string(),
  digest: z.string(),
  verdict: z.enum(VERDICTS),
  /** The pending change ids of all files, and of those that a rejection objects to. A rebase updates both. */
  fileIds: stringsSchema,
  rejectedFileIds: stringsSchema,
  /** The trees whose diff was reviewed in full. */
  reviewedRange: z.object({ from: objectIdSchema, to: objectIdSchema }).optional(),
  profiles: stringsSchema,
  planDigest: z.string().optional(),
  specDigest: z.string().optional(),
  notes: z.string(),
  findings: z.array(storedFindingSchema),
  commitMessage: z.string().optional(),
  report: z.string(),
  /** The verdict no longer counts: the user asked for a new review, or a rejection superseded this approval. */
  dismissed: z.boolean().optional(),
})
export type ReviewRecord = z.infer<typeof reviewRecordSchema>

const reviewSchema = z.object({
  records: z.array(reviewRecordSchema).default([]),
  /** The number in the last finding id that was assigned. */
  findingCount: z.number().default(0),
})

const mergeSchema = z.object({
  /** The running merge's current step, as shown to the user. A crash leaves it set. */
  stage: z.string().optional(),
  roundsUsed: z.number().default(0),
  /** Why each used round ended without a landing. Entries past `roundsUsed` are outdated. */
  roundCauses: z.array(z.object({ round: z.number(), cause: z.string() })).optional(),
  coderChangedPaths: stringsSchema.default([]),
  /** The unified diffs of the fix rounds, up to a size limit, and the edited paths that they leave out. */
  coderDiff: z.object({ text: z.string(), omittedPaths: stringsSchema }).optional(),
  /** The user interrupted a merge, or sent a message during one. Nothing lands until they type /merge again. */
  isLandingHeld: z.boolean().optional(),
  /** Why the last merge neither landed nor paused, and the digest of the change at that time. */
  lastFailure: z.object({ digest: z.string(), reason: z.string() }).optional(),
  /** `pushed` lists the commits that this session has pushed to `branch`. */
  pullRequest: z
    .object({ branch: z.string(), pushed: stringsSchema, number: z.number().optional(), url: z.string().optional() })
    .optional(),
})

const mergeRequestSchema = z.object({
  userAuthorized: z.boolean(),
  message: z.string().optional(),
  into: z.string().optional(),
  pr: z.boolean().optional(),
  draft: z.boolean().optional(),
  branch: z.string().optional(),
  withMine: stringsSchema.optional(),
  skipChecks: stringsSchema.optional(),
  only: stringsSchema.optional(),
  noSquash: z.boolean().optional(),
})

const landingSchema = z.object({
  target: z.string(),
  /** The last commit that landed, and the tip of `target` before that, if it had one. */
  commit: objectIdSchema,
  previousTip: objectIdSchema.optional(),
  /** Whether the agent's commits landed, by `--no-squash`. */
  hasAgentCommits: z.boolean(),
  /** The landed paths that had been uncommitted in the checkout, by `/apply` or `--with-mine`. */
  includedPaths: stringsSchema,
  /** Their entries of `change.includedUncommittedPaths` after an undo. */
  appliedPaths: includedPathsSchema.optional(),
  planId: z.string().optional(),
  userPrompts: conversationSchema.shape.userPrompts,
})
export type Landing = z.infer<typeof landingSchema>

const questionSchema = z.object({
  id: z.string(),
  text: z.string(),
  options: stringsSchema,
  /** If a merge asked the question: the digest of the change at that time, and the request to resume. */
  pausedMerge: z.object({ digest: z.string(), request: mergeRequestSchema }).optional(),
  /** The pull request comment that announced the question. */
  commentId: z.number().optional(),
  /** An answer from outside the chat, which takes effect in the session's next turn. */
  answer: z.object({ text: z.string(), via: z.enum(["chat", "command line", "forge"]) }).optional(),
})
export type PendingQuestion = z.infer<typeof questionSchema>

/**
 * Each part is written by one module: `review` by src/review, `merge`, `question` and `landing` by src/merge, and the
 * others by src/session. docs/architecture.md lists the transitions that span several parts.
 */
export const sessionStateSchema = z.object({
  identity: identitySchema,
  /** Missing until the session first has a worktree. */
  revisions: revisionsSchema.optional(),
  worktree: worktreeSchema.prefault({}),
  sync: syncSchema.prefault({}),
  retention: retentionSchema.prefault({}),
  undo: undoSchema.prefault({}),
  change: changeSchema.prefault({}),
  conversation: conversationSchema.prefault({}),
  review: reviewSchema.prefault({}),
  merge: mergeSchema.prefault({}),
  question: questionSchema.optional(),
  /** The session's latest landing, for `/undo-merge`. It outlives the change. */
  landing: landingSchema.optional(),
})
export type SessionState = Readonly<z.infer<typeof sessionStateSchema>>

/** Returns true if `question` belongs to a paused merge, and the change has been edited since the pause. */
export function isQuestionOutdated({ change }: SessionState, { pausedMerge }: PendingQuestion): boolean {
  return pausedMerge !== undefined && pausedMerge.digest !== change.digest
}
