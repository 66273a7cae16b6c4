import { spawnSync } from "node:child_process"
import { getSessionStatus } from "../../../src/app/status.ts"
import { createHarness } from "../harness.ts"
import { createRepo, createTempDirectory, openDirectory } from "../repo.ts"

/** Returns the text "line 1" to "line 12", with the lines in `replacements`, keyed by line number, replaced. */
export function createLines(replacements = {}) {
  return Array.from({ length: 12 }, (_, index) => `${replacements[index + 1] ?? `line ${index + 1}`}\n`).join("")
}

export const listChangedPaths = (chat) => chat.session.state.change.files.map(({ path }) => path)

export const getChatStatus = (harness, chat) => getSessionStatus(harness.repository, chat.id)

/** Returns a harness on a repository of `projectFiles` with the uncommitted `files`, and a new chat. */
export async function createHarnessWithUserEdits(files, projectFiles = { "a.txt": createLines() }) {
  const harness = await createHarness(createRepo(projectFiles))
  harness.repo.write(files)
  return { harness, repo: harness.repo, chat: harness.createChat() }
}

/** Runs the shell `script` in a new chat, and then the slash command `commandLine`. `output` is the script's. */
export async function runScriptAndMerge(harness, script, commandLine = "/merge") {
  const chat = harness.createChat()
  const output = await chat.runShell(script)
  return { chat, output, ...(await chat.runCommand(commandLine)) }
}

/** Adds a bare repository as `origin` of `repo`, and pushes `main` to it. */
export function addRemote(repo) {
  const remote = openDirectory(createTempDirectory())
  remote.git("init", "-qb", "main", "--bare")
  repo.runShell(`git remote add origin ${remote.path}; git push -qu origin main`)
}

/** Deletes every object that no ref reaches. */
export function pruneObjects(repo) {
  repo.runShell("git reflog expire --expire=now --all; git gc -q --prune=now")
}

export const isCommandAvailable = (program, ...args) => spawnSync(program, args).status === 0
