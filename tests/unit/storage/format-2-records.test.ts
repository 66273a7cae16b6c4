import { expect, test } from "vitest"
import { sessionStateSchema } from "../../../src/session/state.ts"
import { upgradeAuditEvent, upgradeSessionState } from "../../../src/storage/migrations/format-2-records.ts"

const createId = (digit) => String(digit).repeat(40)
const MINIMAL_RECORD = { id: "0123abcd", chatId: "ses_1", checkout: "/project" }

/** Every field of format 1, each with a value other than its default. */
const FULL_RECORD = {
  ...MINIMAL_RECORD,
  title: "Title",
  isolated: false,
  activeAt: 5,
  position: { head: createId(1), base: createId(2), work: createId(3), commit: createId(4) },
  unwritten: false,
  resting: true,
  occupied: true,
  carried: { ".env": { source: "s", copy: "c" } },
  shielded: ["build"],
  kept: { folder: "/kept/project/kept/0123abcd-x", paths: ["a.log"] },
  setupDigest: "setup",
  isRewriting: true,
  rewritten: ["rewritten.txt"],
  withdrawn: [{ path: "withdrawn.txt", before: createId(5), after: createId(6) }],
  pinned: true,
  held: [createId(7)],
  checkpoints: [
    {
      turn: "msg_2",
      before: { base: createId(2), work: createId(2) },
      after: { base: createId(2), work: createId(3) },
    },
  ],
  undone: 1,
  settledAt: "msg_1",
  target: "main",
  planId: "plan-1",
  digest: "digest",
  files: [{ path: "new.txt", movedFrom: "old.txt", added: 1, removed: 2 }],
  conflicts: ["conflict.txt"],
  clashes: { versions: { "conflict.txt": "v" }, before: { base: createId(8), work: createId(9) } },
  mine: { "applied.txt": { how: "applied", version: "v1" }, "taken.txt": { how: "taken" } },
  checksBeforeApply: { test: "npm test" },
  partedAt: "topic",
  requests: ["Bare text", { text: "Prompt", turn: "msg_2", reply: "Reply" }],
  undoneFrom: "msg_2",
  verdicts: [
    {
      thread: "change",
      digest: "digest",
      verdict: "BLOCK",
      ids: ["pc-1", "pc-2"],
      faulted: ["pc-2"],
      shown: { from: createId(2), to: createId(3) },
      profiles: ["code"],
      planDigest: "plan",
      specDigest: "spec",
      notes: "Notes",
      findings: [{ path: "new.txt", severity: "major", message: "Wrong", id: "F1" }],
      commitMessage: "Message",
      report: "Report",
      setAside: true,
    },
  ],
  findingCount: 1,
  stage: "Landing",
  roundsUsed: 2,
  coderChanged: ["fixed.txt"],
  stopped: { digest: "digest", reason: "Reason" },
  pullRequest: { branch: "topic", pushed: [createId(4)], number: 7 },
  decision: {
    id: "q1",
    question: "Question?",
    options: ["retry"],
    merge: {
      digest: "digest",
      request: { granted: true, message: "m", into: "main", pr: true, withMine: ["a"], skipChecks: ["lint"] },
    },
    commentId: 9,
    answer: { text: "retry", via: "forge" },
  },
}

const upgradeAndParse = (record) => sessionStateSchema.parse(upgradeSessionState(record))

test("converts every field of a format-1 session to one that the schema keeps", () => {
  const { thread, ids, faulted, shown, setAside, ...unchangedReviewFields } = FULL_RECORD.verdicts[0]
  expect(upgradeAndParse(FULL_RECORD)).toEqual({
    identity: {
      id: "0123abcd",
      hostSessionId: "ses_1",
      checkout: "/project",
      title: "Title",
      isolated: false,
      lastActiveAt: 5,
    },
    revisions: { baseCommit: createId(1), baseTree: createId(2), workTree: createId(3), headCommit: createId(4) },
    worktree: {
      status: "inactive",
      isHostCwd: true,
      copiedIgnoredFiles: { ".env": { sourceFingerprint: "s", copyFingerprint: "c" } },
      forcedIgnoredPaths: ["build"],
      ignoredFilesBackup: { directory: "/kept/project/backups/0123abcd-x", paths: ["a.log"] },
      setupDigest: "setup",
    },
    sync: {
      destructiveCommandRunning: true,
      pushedBranches: [],
      overwrittenUserPaths: ["rewritten.txt"],
      revertedUserEdits: FULL_RECORD.withdrawn,
    },
    retention: { hasRefs: true, sessionRefs: [], endedRefs: [], trees: [createId(7)] },
    undo: {
      checkpoints: [
        {
          messageId: "msg_2",
          before: { baseTree: createId(2), workTree: createId(2) },
          after: { baseTree: createId(2), workTree: createId(3) },
        },
      ],
      undoneCount: 1,
      barrierMessageId: "msg_1",
    },
    change: {
      target: "main",
      planId: "plan-1",
      digest: "digest",
      files: [{ path: "new.txt", renamedFrom: "old.txt", added: 1, removed: 2 }],
      conflictedPaths: ["conflict.txt"],
      unmergedPaths: ["new.txt"],
      conflictState: { versions: { "conflict.txt": "v" }, before: { baseTree: createId(8), workTree: createId(9) } },
      includedUncommittedPaths: {
        "applied.txt": { source: "applied", version: "v1" },
        "taken.txt": { source: "requested" },
      },
      checksBeforeApply: { test: "npm test" },
      notifiedBranch: "topic",
    },
    conversation: {
      userPrompts: [{ text: "Bare text" }, { text: "Prompt", messageId: "msg_2", reply: "Reply" }],
      undoneFromMessageId: "msg_2",
    },
    review: {
      records: [
        {
          ...unchangedReviewFields,
          targetKey: thread,
          fileIds: ids,
          rejectedFileIds: faulted,
          reviewedRange: shown,
          dismissed: setAside,
        },
      ],
      findingCount: 1,
    },
    merge: {
      stage: "Landing",
      roundsUsed: 2,
      coderChangedPaths: ["fixed.txt"],
      lastFailure: FULL_RECORD.stopped,
      pullRequest: FULL_RECORD.pullRequest,
    },
    question: {
      id: "q1",
      text: "Question?",
      options: ["retry"],
      pausedMerge: {
        digest: "digest",
        request: { userAuthorized: true, message: "m", into: "main", pr: true, withMine: ["a"], skipChecks: ["lint"] },
      },
      commentId: 9,
      answer: { text: "retry", via: "forge" },
    },
  })
})

test.each([
  [{}, "active"],
  [{ resting: true }, "inactive"],
  [{ unwritten: true }, "needs-checkout"],
  [{ resting: true, unwritten: true }, "needs-checkout"],
])("converts the flags %o to the worktree status %s", (flags, expectedStatus) => {
  expect(upgradeAndParse({ ...MINIMAL_RECORD, ...flags }).worktree.status).toBe(expectedStatus)
})

test("updates the backup path in an audit event's summary", () => {
  const event = { at: "now", session: "1", event: "discarded", summary: "They are kept in /data/kept/1-x.displaced" }
  expect(upgradeAuditEvent(event, "/data")).toEqual({
    timestamp: "now",
    sessionId: "1",
    event: "discarded",
    summary: "They are kept in /data/backups/1-x.overwritten",
  })
})
