import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest"
import { recordAnswer } from "../../../src/merge/answers.ts"
import { askQuestion } from "../../../src/merge/questions.ts"
import { startFakeGitHub } from "../../helpers/forge/fake-github.ts"
import { startFakeGitLab } from "../../helpers/forge/fake-gitlab.ts"
import { createResponse } from "../../helpers/forge/fake-server.ts"
import { createGiteaRepository, hasGitea } from "../../helpers/forge/gitea.ts"
import { parseVerdict, stubForgeVariables } from "../../helpers/forge/support.ts"
import { createHarnessWithChange, createMajorFinding, submitVerdict } from "../../helpers/harness.ts"
import { createSettingsFile, createTempDirectory, openDirectory } from "../../helpers/repo.ts"

afterEach(() => vi.unstubAllEnvs())

async function createChangeOnForge(startServer, project = undefined) {
  const server = await startServer()
  onTestFinished(() => server.stop())
  stubForgeVariables(server.env)
  const fixture = await createHarnessWithChange({ "b.txt": "new\n" }, project)
  await server.addAsOrigin(fixture.repo)
  const fetchPushedPaths = () => {
    fixture.repo.git("fetch", "-q", "origin", fixture.chat.session.state.merge.pullRequest.branch)
    return fixture.repo.listChangedFiles("FETCH_HEAD")
  }
  return { ...fixture, server, fetchPushedPaths }
}

const FORGES = [
  ["GitHub", startFakeGitHub],
  ["GitLab", startFakeGitLab],
  ...(hasGitea ? [["Gitea", createGiteaRepository]] : []),
]

describe.each(FORGES)("on %s", (_name, startServer) => {
  test("/merge --pr opens a reviewed pull request without the user's files, and updates it when repeated", async () => {
    const { chat, repo, server, fetchPushedPaths } = await createChangeOnForge(startServer)
    repo.write({ "private.txt": "mine\n" })
    await chat.runShell("git add -A; git commit -qm 'Everything'")
    expect((await chat.runCommand("/merge --pr")).text).toMatch(/Pull request #1 .*codeforge: done$/s)
    await chat.runCommand("/merge --pr")
    expect(fetchPushedPaths()).toEqual(["b.txt"])
    expect(repo.countCommits()).toBe(1)
    expect((await server.listComments(1)).map(parseVerdict)).toEqual(["APPROVE"])

    await chat.write({ "c.txt": "more\n" })
    expect((await chat.runCommand("/merge --pr")).text).toContain("Pull request #1")
    expect(fetchPushedPaths()).toEqual(["b.txt", "c.txt"])
    expect(repo.countCommits("FETCH_HEAD")).toBe(2)
    expect((await server.listComments(1)).at(-1)).toContain(repo.git("rev-parse", "FETCH_HEAD"))
  })

  test("opens a draft from a fork with the template, and an update keeps everything that a person edited", async () => {
    const template = "## Checklist\n\n- [ ] Tested"
    const { harness, chat, repo, server } = await createChangeOnForge(startServer)
    repo.commit({
      ".github/pull_request_template.md": template,
      ".gitlab/merge_request_templates/Default.md": template,
    })
    repo.git("push", "-q", "origin", "main", "main:refs/heads/release")
    stubForgeVariables(await server.addFork(repo))
    harness.reviewer = submitVerdict("APPROVE", { commitMessage: "Add b\n\nBecause @all need it." })
    expect((await chat.runCommand("/merge --pr --draft")).text).toContain("Pull request #1 is open as a draft")
    const opened = await server.readPullRequest(1)
    expect(opened).toMatchObject({ branch: "codeforge/add-b", target: "main", isFromFork: true, isDraft: true })
    expect(opened.body).toMatch(/Because @\u200ball need it.*`b.txt` \(\+1 -0\).*review: approved.*- \[ \] Tested$/s)
    expect(repo.git("ls-remote", "--heads", "upstream")).not.toContain("add-b")

    const edits = { title: `${opened.title}, please`, target: "release" }
    await server.editPullRequest(1, { ...edits, body: `Look!\n${opened.body.replace("[ ]", "[x]")}` })
    await chat.write({ "c.txt": "more\n" })
    harness.reviewer = submitVerdict("APPROVE", { commitMessage: "Add b and c\n\nAnother reason." })
    expect((await chat.runCommand("/merge --pr")).text).toMatch(/#1 is up to date.*It targets release/s)
    const updated = await server.readPullRequest(1)
    expect(updated).toMatchObject({ ...edits, branch: "codeforge/add-b", isDraft: true })
    expect(updated.body).toMatch(/^Look!\n.*Another reason.*`c.txt`.*- \[x\] Tested$/s)
    expect(updated.body).not.toContain("need it")

    await chat.runTurn((model) => model.delegate("reviewer", "pr_number=1", submitVerdict("APPROVE")))
    expect(harness.reviewerPrompts.at(-1), "the review of upstream's pull request").toMatch(/please.*\+ more/s)
  })

  test("posts the findings of an update on the commit that it pushed", async () => {
    const { harness, chat, repo, server, fetchPushedPaths } = await createChangeOnForge(startServer)
    await chat.runCommand("/merge --pr")
    await chat.write({ "c.txt": "more\n" })
    harness.reviewer = submitVerdict("APPROVE", {
      findings: [createMajorFinding("c.txt", "Terse.", { line: 1, severity: "minor" })],
    })
    await chat.runCommand("/merge --pr")
    fetchPushedPaths()
    expect(await server.listInlineComments(1)).toMatchObject([
      { path: "c.txt", commit: repo.git("rev-parse", "FETCH_HEAD") },
    ])
  })

  test("reviews a pull request without running its code, and refuses a post that contradicts the verdict", async () => {
    const { harness, chat, repo, server } = await createChangeOnForge(startServer)
    await chat.runCommand("/merge --pr --force")
    repo.commit(createSettingsFile({ sandbox: "off", checks: { test: `touch ${repo.resolvePath("ran")}` } }))
    const output = await harness.createChat().runTurn((model) =>
      model.delegate("reviewer", "Review PR #1", async (reviewer) => [
        await submitVerdict("BLOCK", { findings: [createMajorFinding("b.txt", "Wrong.", { line: 1 })] })(reviewer),
        await reviewer.callTool("post_review", { pr_number: 1, verdict: "APPROVE", body: "Fine." }),
        await reviewer.callTool("post_review", {
          pr_number: 1,
          verdict: "NEEDS_DISCUSSION",
          body: "### Verdict: APPROVE",
        }),
      ]),
    )
    expect(output).toMatch(/not verified.*the recorded verdict is BLOCK.*Review posted/s)
    expect(harness.reviewerPrompts[0]).toContain("+ new")
    expect(repo.getStatus()).toBe("")
    expect((await server.listComments(1)).map(parseVerdict)).toEqual(["NEEDS_DISCUSSION"])
    expect(await server.listInlineComments(1)).toHaveLength(1)
  })

  test("posts a pause once, and resumes only on a retry from a user with write access", async () => {
    const { harness, chat, server, fetchPushedPaths } = await createChangeOnForge(startServer)
    await chat.runCommand("/merge --pr")
    await chat.write({ "c.txt": "more\n" })
    harness.reviewer = submitVerdict("BLOCK")
    await chat.runCommand("/merge --pr")
    harness.restart().reviewer = submitVerdict("APPROVE")
    await server.addComment(1, "stranger", "retry")
    await server.addComment(1, "writer", "force")
    await server.addComment(1, "writer", "Looks odd to me.")
    expect(await chat.callTool("session_merge", { action: "merge" })).toMatch(/codeforge: awaiting$/)
    expect((await server.listComments(1)).filter((text) => text.includes("Paused"))).toHaveLength(1)

    await server.addComment(1, "writer", "/decide 1")
    expect(await chat.callTool("session_merge", { action: "merge" })).toMatch(/codeforge: done$/)
    expect(fetchPushedPaths()).toEqual(["b.txt", "c.txt"])
    expect(harness.readAuditLog().find(({ event }) => event === "answer").summary).toMatch(/writer.* on #1: retry/)
  })
})

test("keeps an answer that arrives while its question is being posted", async () => {
  const { chat } = await createChangeOnForge(startFakeGitHub)
  await chat.runCommand("/merge --pr --force")
  const asking = askQuestion(chat.session, { text: "Which?", options: ["Keep it.", "Drop it."] })
  recordAnswer(chat.session, { text: "drop it", via: "command line", from: "a tracker" })
  await asking
  expect(chat.session.state.question).toMatchObject({ answer: { text: "Drop it." }, commentId: expect.any(Number) })
})

test("names the fork in head_repo if it has the same owner as upstream", async () => {
  const { chat, repo, server } = await createChangeOnForge(startFakeGitHub)
  await server.addFork(repo, "team/app-fork")
  await chat.runCommand("/merge --pr")
  expect(await server.readPullRequest(1)).toMatchObject({ isFromFork: true, isDraft: false })
})

test("opens and updates a pull request from the fork that pushurl names", async () => {
  const { chat, repo, server } = await createChangeOnForge(startFakeGitHub)
  await server.addFork(repo)
  repo.git("config", "remote.upstream.pushurl", repo.git("config", "remote.origin.url"))
  repo.git("remote", "remove", "origin")
  expect((await chat.runCommand("/merge --pr --force")).text).toContain("#1 is open")
  expect(await server.readPullRequest(1)).toMatchObject({ isFromFork: true })
  await chat.write({ "c.txt": "more\n" })
  expect((await chat.runCommand("/merge --pr --force")).text).toContain("#1 is up to date")
})

test("posts no approval while the pull request has unpushed commits of the target", async () => {
  const { harness, chat, repo, server } = await createChangeOnForge(startFakeGitHub)
  repo.commit({ "unreviewed.txt": "mine\n" })
  expect((await chat.runCommand("/merge --pr")).text).toMatch(/1 commit of main.*NEEDS_DISCUSSION/s)
  repo.git("push", "-q", "origin", "main")
  await chat.runCommand("/merge --pr")
  expect((await server.listComments(1)).map(parseVerdict)).toEqual(["NEEDS_DISCUSSION", "APPROVE"])
  expect(harness.reviewerPrompts).toHaveLength(1)
})

test("posts a pause without the check's output or the merge's arguments", async () => {
  const settings = createSettingsFile({ checks: { test: "echo private-output; false" } })
  const { chat, server } = await createChangeOnForge(startFakeGitHub, settings)
  await chat.runCommand("/merge --pr --force")
  expect((await chat.runCommand("/merge -m private-message")).text).toMatch(/private-output.*private-message/s)
  const [comment] = await server.listComments(1)
  expect(comment).toContain('Paused: the check "test" fails')
  expect(comment).not.toContain("private")
})

test("with --no-squash, names the pull request after the whole change and not after its last commit", async () => {
  const { harness, chat, repo, server, fetchPushedPaths } = await createChangeOnForge(startFakeGitHub)
  await chat.runShell("git add -A; git commit -qm 'Add b'; echo more > c.txt; git add -A; git commit -qm 'Fix a typo'")
  harness.reviewer = submitVerdict("APPROVE", { commitMessage: "Add two files\n\nBoth are needed." })
  await chat.runCommand("/merge --pr --no-squash")
  expect(await server.readPullRequest(1)).toMatchObject({
    title: "Add two files",
    branch: "codeforge/add-two-files",
    body: expect.stringMatching(/Both are needed.*`b.txt`.*`c.txt`/s),
  })
  fetchPushedPaths()
  expect(repo.git("log", "--format=%s", "main..FETCH_HEAD")).toBe("Fix a typo\nAdd b")
})

test("reports that an edited section and a ready pull request were left as they are", async () => {
  const { chat, server } = await createChangeOnForge(startFakeGitHub)
  await chat.runCommand("/merge --pr -m 'Add b'")
  await server.editPullRequest(1, { body: server.pulls[0].body.replace("Add b", "My words") })
  await chat.write({ "c.txt": "more\n" })
  expect((await chat.runCommand("/merge --pr --draft")).text).toMatch(/has edited Codeforge's section.*not a draft/s)
  expect(server.pulls[0].body).toContain("My words")
})

test("--branch names the branch, also after a pause, and is refused before a review unless the branch is new", async () => {
  const { harness, chat, repo, server } = await createChangeOnForge(startFakeGitHub)
  repo.git("push", "-q", "origin", "main:refs/heads/develop")
  for (const name of ["main", "develop", "a..b", "@{-1}", "-f", "HEAD", ""]) {
    const { errorCode } = await chat.runCommand(`/merge --pr '--branch=${name}'`)
    expect(errorCode, name).toBe("PULL_REQUEST_BRANCH_UNAVAILABLE")
  }
  expect((await chat.runCommand("/merge --draft")).text).toContain("belong to --pr")
  expect(harness.reviewerPrompts).toEqual([])

  harness.reviewer = submitVerdict("BLOCK")
  await chat.runCommand("/merge --pr --draft --branch me/topic")
  harness.reviewer = submitVerdict("APPROVE")
  await chat.runCommand("/decide retry")
  expect(await server.readPullRequest(1)).toMatchObject({ branch: "me/topic", isDraft: true })
  await chat.write({ "c.txt": "more\n" })
  expect((await chat.runCommand("/merge --pr --branch me/topic")).text).toContain("#1 is up to date")
  expect((await chat.runCommand("/merge --pr --branch me/other")).text).toContain("#2 is open")
})

test.each([
  ["fix(ui): Don’t crop “Café”!", /^codeforge\/fix-ui-dont-crop-cafe$/],
  ["Teach the importer to skip blank lines before the header row", /-blank-lines-before-the$/],
  ["添加文件", /^codeforge\/[0-9a-f]{8}$/],
  ["Taken", /^codeforge\/taken-[0-9a-f]{6}$/],
])("with a remote that is no forge, pushes a branch named after %j and says so", async (subject, expected) => {
  stubForgeVariables({})
  const { chat, repo } = await createHarnessWithChange({ "b.txt": "new\n" })
  const remote = openDirectory(createTempDirectory())
  remote.git("init", "-q", "--bare")
  repo.git("remote", "add", "origin", remote.path)
  repo.git("push", "-q", "origin", "main", "main:refs/heads/codeforge/taken")
  const { status, text } = await chat.runCommand(`/merge --pr -m '${subject}'`)
  expect(status).toBe("done")
  const [, branch] = /Pushed the branch (\S+) to origin\. No pull request was opened/.exec(text)
  expect(branch).toMatch(expected)
  expect(remote.git("show", `${branch}:b.txt`)).toBe("new")
})

test("keeps the approval when a forge request fails", async () => {
  const { harness, chat, server } = await createChangeOnForge(startFakeGitHub)
  server.respondOnce(createResponse(403, { message: "Resource not accessible" }), ({ method }) => method === "POST")
  expect(await chat.runCommand("/merge --pr")).toMatchObject({
    status: "failed",
    text: expect.stringContaining("Resource not accessible"),
  })
  expect((await chat.runCommand("/merge --pr")).status).toBe("done")
  expect(harness.reviewerPrompts).toHaveLength(1)
})

test("says so if the forge lacks the target branch", async () => {
  const { chat, repo, server } = await createChangeOnForge(startFakeGitHub)
  repo.git("branch", "topic")
  server.respondOnce(createResponse(422, { message: "Validation Failed" }), ({ method }) => method === "POST")
  expect(await chat.runCommand("/merge --pr --force --into topic")).toMatchObject({
    errorCode: "INVALID_TARGET",
    text: expect.stringContaining("git push origin topic"),
  })
})

test("updates its pull request by number while that is open, since a search by a former owner finds none", async () => {
  const { chat, server } = await createChangeOnForge(startFakeGitHub)
  await chat.runCommand("/merge --pr --force")
  server.respondOnce(createResponse(200, []), ({ url }) => url.searchParams.has("head"))
  expect((await chat.runCommand("/merge --pr --force")).text).toContain("#1 is up to date")
  await server.closePullRequest(1)
  expect((await chat.runCommand("/merge --pr --force")).text).toContain("#2 is open")
})

test("reviews a pull request by its URL only if that is in this repository", async () => {
  const { harness, chat, server } = await createChangeOnForge(startFakeGitHub)
  await chat.runCommand("/merge --pr --force")
  const reviewUrl = (path) => chat.runTurn((model) => model.delegate("reviewer", `Review ${server.url}/${path}`))
  expect(await reviewUrl("other/app/pull/1")).toContain("belongs to another repository")
  expect(harness.reviewerPrompts).toEqual([])
  expect(await reviewUrl("Team/app/pull/1/files")).toContain("Subject: pull request #1")
})

test("refuses to overwrite another person's commit on the branch until the agent has pulled it", async () => {
  const { chat, repo, fetchPushedPaths } = await createChangeOnForge(startFakeGitHub)
  await chat.runCommand("/merge --pr")
  const { branch } = chat.session.state.merge.pullRequest
  repo.runShell(
    `git fetch -q origin ${branch}; git checkout -q FETCH_HEAD; echo x > theirs.txt; git add .; git commit -qm Theirs`,
  )
  repo.runShell(`git push -q origin HEAD:${branch}; git checkout -q main`)
  const [pullCommand] = (await chat.runCommand("/merge --pr")).text.match(/git pull [^`]+/)
  await chat.runShell(`git add -A; git commit -qm Work; ${pullCommand} --no-edit`)
  await chat.runCommand("/merge --pr")
  expect(fetchPushedPaths()).toEqual(["b.txt", "theirs.txt"])
})

test("withdraws the pull request's approval on a forced update", async () => {
  const { chat, server } = await createChangeOnForge(startFakeGitHub)
  await chat.runCommand("/merge --pr")
  await chat.write({ "c.txt": "more\n" })
  await chat.runCommand("/merge --pr --force")
  expect((await server.listComments(1)).map(parseVerdict)).toEqual(["APPROVE", "NEEDS_DISCUSSION"])
})

test("pushes applied files only if the user has not edited them", async () => {
  const { chat, repo, fetchPushedPaths } = await createChangeOnForge(startFakeGitHub)
  await chat.runCommand("/apply")
  await chat.runCommand("/merge --pr")
  repo.write({ "b.txt": "private\n" })
  expect((await chat.runCommand("/merge --pr")).errorCode).toBe("PUSH_PUBLISHES_USER_EDITS")
  expect(fetchPushedPaths()).toEqual(["b.txt"])
  expect(repo.git("show", "FETCH_HEAD:b.txt")).toBe("new")
})

test("lets the docs-reviewer post FIXED only after it has changed documentation", async () => {
  const { chat, server, fetchPushedPaths } = await createChangeOnForge(startFakeGitHub)
  await chat.runCommand("/merge --pr")
  const postDocsReview = (agent) =>
    agent.callTool("post_docs_review", { pr_number: 1, verdict: "FIXED", body: "Added a line." })
  const output = await chat.runTurn((model) =>
    model.delegate("docs-reviewer", "pr_number=1", async (agent) => [
      agent.prompt,
      await agent.write("b.ts", "x"),
      await postDocsReview(agent),
      await agent.write("README.md", "New.\n"),
      await postDocsReview(agent),
    ]),
  )
  expect(output).toMatch(/\+ new.*Refused.*you have not.*Review posted/s)
  expect((await server.listComments(1)).at(-1)).toBe("## Docs Review Summary\n\nAdded a line.\n\n### Verdict: FIXED")
  await chat.runCommand("/merge --pr")
  expect(fetchPushedPaths()).toEqual(["README.md", "b.txt"])
})
