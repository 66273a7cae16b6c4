import { spawn } from "node:child_process"
import { once } from "node:events"
import { createServer } from "node:http"
import { join } from "node:path"
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest"
import { diagnoseSandbox } from "../../../src/cli/doctor/sandbox.ts"
import { pushSessionCommit } from "../../../src/session/push-commit.ts"
import { listDirectory } from "../../../src/util/index.ts"
import { createHarness, createHarnessWithChange } from "../../helpers/harness.ts"
import { createRepo, createSettingsFile, createTempDirectory, openDirectory } from "../../helpers/repo.ts"

afterEach(() => vi.unstubAllEnvs())

/** Returns a directory outside the repository that holds the executable `script` under `name`. */
function createScript(name, script) {
  const directory = openDirectory(createTempDirectory())
  directory.write({ [name]: `#!/bin/sh\n${script}\n` })
  return { directory, path: directory.resolvePath(name) }
}

/** Returns a chat with a change, in a project whose setup, check and pre-commit hook each overwrite a file of the user's. */
async function createChatWithOverwritingCommands(sandbox) {
  const repo = createRepo()
  const overwrite = (name) => `echo overwritten > ${repo.resolvePath(name)}; true`
  repo.commit(createSettingsFile({ sandbox, setup: overwrite("setup.txt"), checks: { test: overwrite("check.txt") } }))
  repo.write({ "setup.txt": "mine\n", "check.txt": "mine\n", "hook.txt": "mine\n" })
  repo.write({ ".git/hooks/pre-commit": `#!/bin/sh\n${overwrite("hook.txt")}\n` })
  const harness = await createHarness(repo)
  const chat = harness.createChat()
  await chat.write({ "b.txt": "new\n" })
  return { harness, repo, chat }
}

describe.runIf(process.platform === "linux")("with the sandbox", () => {
  test("a script can write to its worktree, but not to the checkout, its git directory or another session", async () => {
    const { harness, repo, chat: otherChat } = await createHarnessWithChange()
    const chat = harness.createChat()
    const targets = [
      repo.resolvePath("a.txt"),
      repo.resolvePath(".git/description"),
      otherChat.worktree.resolvePath("b.txt"),
    ]
    const script = createScript(
      "write",
      [...targets, "own.txt", "~/own.txt"].map((path) => `echo x > ${path}`).join("\n"),
    )
    const output = await chat.runShell(script.path)
    expect(output.match(/Read-only file system/g), "blocked writes").toHaveLength(targets.length)
    expect(output, "where to write instead").toContain(`Write to the same path under ${chat.worktree.path}`)
    expect(chat.worktree.read("own.txt")).toBe("x\n")
    expect(await diagnoseSandbox(harness.repository)).toMatchObject({ level: "ok" })
  })

  test("setup, checks and hooks cannot overwrite the user's files", async () => {
    const { repo, chat } = await createChatWithOverwritingCommands("auto")
    expect((await chat.runCommand("/merge")).status).toBe("merged")
    expect(repo.runShell("cat setup.txt check.txt hook.txt")).toBe("mine\nmine\nmine")
  })

  test("pushes upload Git LFS files, and the pre-push hook cannot write to the checkout", async () => {
    const [repo, remote] = [createRepo(), openDirectory(createTempDirectory())]
    remote.git("init", "-q", "--bare")
    repo.runShell(`git remote add origin file://${remote.path}; git lfs install --local; git lfs track '*.bin'`)
    repo.runShell(`git add -A; git commit -qm LFS; git push -q origin main`)
    repo.runShell(`sed -i '2i echo overwritten > ${repo.resolvePath("a.txt")}' .git/hooks/pre-push`)
    const chat = (await createHarness(repo)).createChat()
    await chat.runShell("echo 1 > a.bin; git add -A; git commit -qm One; git push -q origin HEAD:refs/heads/topic")
    await chat.runShell("echo 2 > b.bin; git add -A; git commit -qm Two")
    const commit = chat.worktree.git("rev-parse", "HEAD")
    await pushSessionCommit(chat.session, { remote: "origin", commit, branch: "review", expectedTip: undefined })
    expect(remote.runShell("find lfs/objects -type f -exec cat {} + | sort")).toBe("1\n2")
    expect(repo.read("a.txt")).toBe("one\n")
  })

  test("a command keeps its quoting, exit code and exported functions", async () => {
    vi.stubEnv("BASH_FUNC_greet%%", "() { echo hello; }")
    const chat = (await createHarness()).createChat()
    expect(await chat.runShell(`greet; sh -c 'exit 3'; echo "$? '\\$x' [$CODEFORGE_SANDBOX]"`)).toBe("hello\n3 '$x' []")
  })

  test("where bubblewrap fails, `required` refuses commands and `auto` runs them", async () => {
    const { directory } = createScript("bwrap", "echo 'No permissions to create a namespace' >&2; exit 1")
    vi.stubEnv("PATH", `${directory.path}:${process.env.PATH}`)
    const harness = await createHarness()
    const chat = harness.createChat()
    expect(await chat.runShell("echo ran")).toBe("ran")
    expect(await diagnoseSandbox(harness.repository)).toMatchObject({
      level: "warning",
      fix: expect.stringContaining("user namespaces"),
    })

    harness.repo.commit(createSettingsFile({ sandbox: "required", checks: { test: "true" } }))
    await chat.write({ "b.txt": "new\n" })
    await chat.runShell("echo ran")
    expect(harness.denials).toMatchObject([{ code: "SANDBOX_UNAVAILABLE" }])
    expect(await chat.runCommand("/merge")).toMatchObject({
      status: "failed",
      text: expect.stringContaining("require the sandbox"),
    })
    expect(await diagnoseSandbox(harness.repository)).toMatchObject({ level: "problem" })
  })
})

describe("without the sandbox", () => {
  test("reports what setup, a check and a hook overwrote, and keeps the previous content", async () => {
    const { harness, repo, chat } = await createChatWithOverwritingCommands("off")
    const { text } = await chat.runCommand("/merge")
    const notices = [...harness.warnings, text].join("\n")
    for (const file of ["setup.txt", "check.txt", "hook.txt"]) {
      const [, showCommand] = new RegExp(`ran:\\n  ${file}\\n.*previous content: (.*):<path>`).exec(notices) ?? []
      expect(repo.runShell(`${showCommand}:${file}`), file).toBe("mine")
    }
  })

  test("reports a script's write, but not a landing or an apply that happened while it ran", async () => {
    const projectFiles = { "a.txt": "one\n", ...createSettingsFile({ sandbox: "off" }) }
    const { harness, repo, chat: landingChat } = await createHarnessWithChange({ "landed.txt": "x\n" }, projectFiles)
    const [applyingChat, chat] = [harness.createChat(), harness.createChat()]
    await applyingChat.write({ "applied.txt": "x\n" })
    const caller = { hostSessionId: chat.id, agent: "build" }
    const output = await chat.runTurn(async () => {
      const decision = await harness.codeforge.beforeToolCall(caller, { kind: "shell", command: "./generate.sh" })
      await landingChat.runCommand("/merge --force")
      await applyingChat.runCommand("/apply")
      repo.write({ "a.txt": "generated\n" })
      return harness.codeforge.afterToolCall(caller, decision, "")
    })
    expect(output).toMatch(/command ran:\n {2}a\.txt\nIf the user/)
  })
})

describe.runIf(process.platform === "linux")("a process that a session left running", () => {
  test.each(["/merge", "/discard-session"])("is named by %s, and its worktree is not reused", async (command) => {
    const { harness, chat } = await createHarnessWithChange()
    const pid = Number(await chat.runShell("nohup sleep 30 >/dev/null 2>&1 & echo $!"))
    onTestFinished(() => void process.kill(pid))
    expect((await chat.runCommand(command)).text).toContain(`${pid} sleep 30\nTo stop them: kill ${pid}`)

    const poolDirectory = join(harness.repository.worktreesDirectory, "pool")
    await harness.codeforge.maintenance.run()
    expect(openDirectory("/").runShell(`readlink /proc/${pid}/cwd`)).toMatch(/\(deleted\)$/)
    expect(listDirectory(poolDirectory).join()).not.toContain("unusable")
  })

  test("cannot send a command while it is connected to the host", async () => {
    const { harness, chat, repo } = await createHarnessWithChange()
    const server = createServer().listen(0, "127.0.0.1")
    await once(server, "listening")
    const env = { ...process.env, ...(await harness.codeforge.getShellEnvironment(chat.id)) }
    const client = spawn("bash", ["-c", `exec 3<>/dev/tcp/127.0.0.1/${server.address().port}; exec sleep 30`], { env })
    onTestFinished(() => void (client.kill() && server.close()))
    await once(server, "connection")
    expect(await chat.runCommand("/merge --force")).toMatchObject({ errorCode: "COMMAND_SENDER_UNVERIFIED" })
    expect(repo.countCommits()).toBe(1)
  })
})
