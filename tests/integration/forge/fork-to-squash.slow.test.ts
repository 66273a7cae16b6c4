import { afterEach, expect, test, vi } from "vitest"
import { runCli } from "../../helpers/cli/support.ts"
import { createGiteaRepository, hasGitea } from "../../helpers/forge/gitea.ts"
import { parseVerdict, stubForgeVariables } from "../../helpers/forge/support.ts"
import { createHarnessWithChange, submitVerdict } from "../../helpers/harness.ts"
import { createSettingsFile } from "../../helpers/repo.ts"

afterEach(() => vi.unstubAllEnvs())

const PROJECT = {
  ".gitea/pull_request_template.md": "## Checklist\n\n- [ ] I have read the guidelines\n",
  ...createSettingsFile({ checks: { test: "test -s upload.txt" } }),
}

test.runIf(hasGitea)(
  "on Gitea, a draft from a fork survives a maintainer's edits and a second round, and its squash commit verifies",
  async () => {
    const server = await createGiteaRepository()
    const { harness, chat, repo } = await createHarnessWithChange({ "upload.txt": "retry\n" }, PROJECT)
    await server.addAsOrigin(repo)
    stubForgeVariables(await server.addFork(repo))

    harness.reviewer = submitVerdict("APPROVE", { commitMessage: "Retry failed uploads\n\nNetworks drop packets." })
    expect((await chat.runCommand("/merge --pr --draft")).status).toBe("done")
    const draft = await server.readPullRequest(1)
    expect(draft).toMatchObject({ branch: "codeforge/retry-failed-uploads", isFromFork: true, isDraft: true })
    expect(draft.body).toMatch(/Networks drop packets.*`test`: passed.*- \[ \] I have read/s)

    // A browser submits a form's text with CRLF.
    const body = `Needed for the release.\n\n${draft.body.replace("[ ]", "[x]")}`.replaceAll("\n", "\r\n")
    await server.editPullRequest(1, { title: "Retry uploads", body })
    await chat.write({ "upload.txt": "retry three times\n" })
    harness.reviewer = submitVerdict("APPROVE", { commitMessage: "Retry uploads three times\n\nOnce is too few." })
    expect((await chat.runCommand("/merge --pr")).status).toBe("done")
    const ready = await server.readPullRequest(1)
    expect(ready).toMatchObject({ title: "Retry uploads", branch: draft.branch, isDraft: false })
    expect(ready.body).toMatch(/^Needed for the release.*Once is too few.*- \[x\] I have read/s)
    expect(parseVerdict((await server.listComments(1)).at(-1))).toBe("APPROVE")

    // Gitea's merge form offers the description as the message, and refuses to merge while it processes a push.
    const form = { Do: "squash", MergeMessageField: `${ready.body}\n\nReviewed-on: ${server.url}` }
    await vi.waitFor(() => server.requestRepository("POST", "/pulls/1/merge", form), { timeout: 30_000, interval: 250 })
    repo.git("pull", "-q", "--ff-only", "upstream", "main")
    expect(repo.read("upload.txt")).toBe("retry three times\n")
    const { exitCode, json } = await runCli(repo, "verify", "--json", "--no-forced", "HEAD^!")
    expect(json.commits).toMatchObject([{ subject: "Retry uploads (#1)", status: "approved" }])
    expect(exitCode).toBe(0)
  },
)
