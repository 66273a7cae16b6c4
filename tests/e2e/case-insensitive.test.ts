import { readdirSync } from "node:fs"
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest"
import { mountCaseInsensitiveDirectory } from "../helpers/casefold.ts"
import { createHarness } from "../helpers/harness.ts"
import { createRepo } from "../helpers/repo.ts"

const NFC_NAME = "caf\u00e9.js"
const NFD_NAME = "cafe\u0301.js"
const CONTENT = "export const value = 1\n"
const mount = mountCaseInsensitiveDirectory()

async function createFixture(files) {
  const repo = createRepo({ "notes.txt": "one\n", ".gitignore": "*.log\n", ...files })
  const harness = await createHarness(repo)
  return { repo, chat: harness.createChat() }
}

const listCommittedFiles = (repo) =>
  repo
    .git("ls-tree", "-r", "-z", "--name-only", "main")
    .split("\0")
    .filter((path) => path.endsWith(".js"))

const listFilesOnDisk = (repo) => repo.runShell("find * -name '*.js' | sort").split("\n")

const moveViaTemporaryName = (command, from, to) => `${command} ${from} temporary && ${command} temporary ${to}`

const RENAMES = [
  { kind: "a file", from: "button.js", to: "Button.js", command: "git mv button.js Button.js" },
  { kind: "a directory", from: "ui/a.js", to: "UI/a.js", command: moveViaTemporaryName("git mv", "ui", "UI") },
  { kind: "an NFD name", from: NFD_NAME, to: NFC_NAME, command: moveViaTemporaryName("git mv", NFD_NAME, NFC_NAME) },
]
const PARTIAL_RENAMES = [
  { kind: "a file on disk only", from: "a.js", to: "A.js", command: moveViaTemporaryName("mv", "a.js", "A.js") },
  { kind: "a non-ASCII letter", from: "é.js", to: "É.js", command: moveViaTemporaryName("mv", "é.js", "É.js") },
  { kind: "a directory in the index only", from: "ui/a.js", to: "UI/a.js", command: "git mv ui/a.js UI/a.js" },
]

describe.skipIf(!mount)("on a case-insensitive file system", () => {
  beforeAll(() => {
    vi.stubEnv("CODEFORGE_TEST_ROOT", mount.path)
    vi.stubEnv("XDG_DATA_HOME", `${mount.path}/data`)
  })
  afterAll(() => {
    vi.unstubAllEnvs()
    mount.unmount()
  })

  test.each([...RENAMES, ...PARTIAL_RENAMES])(
    "the agent's rename of $kind lands after the user edits another file",
    async ({ from, to, command }) => {
      const { repo, chat } = await createFixture({ [from]: CONTENT })
      await chat.runShell(command)
      repo.write({ "notes.txt": "two\n" })
      await chat.runTurn()
      expect(await chat.runCommand("/merge")).toMatchObject({ status: "merged" })
      expect(listCommittedFiles(repo)).toEqual([to])
      expect(listFilesOnDisk(repo)).toEqual([to])
      expect(repo.getStatus()).toBe(" M notes.txt")
    },
  )

  test.each(RENAMES)("/apply of the rename of $kind keeps the file, and /merge commits it", async (rename) => {
    const { repo, chat } = await createFixture({ [rename.from]: CONTENT })
    repo.write({ "ui/debug.log": "ignored\n" })
    await chat.runShell(rename.command)
    await chat.runCommand(`/apply ${rename.to}`)
    expect(listFilesOnDisk(repo)).toEqual([rename.to])
    expect(repo.read(rename.to)).toBe(CONTENT)
    expect(await chat.runCommand("/merge")).toMatchObject({ status: "merged" })
    expect(listCommittedFiles(repo)).toEqual([rename.to])
    expect(repo.read("ui/debug.log")).toBe("ignored\n")
    expect(repo.getStatus()).toBe("")
  })

  test.each(RENAMES)("--with-mine commits the user's rename of $kind", async ({ from, to, command }) => {
    const { repo, chat } = await createFixture({ [from]: CONTENT })
    repo.write({ "ui/debug.log": "ignored\n" })
    await chat.write({ "b.txt": "new\n" })
    repo.runShell(command)
    await chat.runTurn()
    expect(await chat.runCommand(`/merge --with-mine ${to}`)).toMatchObject({ status: "merged" })
    expect(listCommittedFiles(repo)).toEqual([to])
    expect(listFilesOnDisk(repo)).toEqual([to])
    expect(repo.getStatus()).toBe("")
  })

  test("/apply of a rename with an edit writes the new content under the new name", async () => {
    const { repo, chat } = await createFixture({ "button.js": CONTENT })
    await chat.runShell("git mv button.js Button.js && echo edited >> Button.js")
    await chat.runCommand("/apply")
    expect(readdirSync(repo.path)).toContain("Button.js")
    expect(repo.read("Button.js")).toBe(`${CONTENT}edited\n`)
  })

  test("the agent's edited rename of the user's untracked file lands under the new name only", async () => {
    const { repo, chat } = await createFixture({})
    repo.write({ "button.js": CONTENT })
    await chat.runShell(`${moveViaTemporaryName("mv", "button.js", "Button.js")} && echo edited >> Button.js`)
    expect(await chat.runCommand("/merge --with-mine")).toMatchObject({ status: "merged" })
    expect(listCommittedFiles(repo)).toEqual(["Button.js"])
    expect(listFilesOnDisk(repo)).toEqual(["Button.js"])
  })

  test("spellings that differ without a rename do not join the change", async () => {
    const { repo, chat } = await createFixture({ "docs/a.js": CONTENT, "lib/b.js": CONTENT, [NFC_NAME]: CONTENT })
    repo.git("update-index", "--add", "--cacheinfo", `100644,${repo.git("rev-parse", ":docs/a.js")},Docs/c.js`)
    repo.runShell("git commit -qm 'Track two spellings of one directory' && git checkout -q .")
    repo.runShell(`${moveViaTemporaryName("mv", "lib", "Lib")} && ${moveViaTemporaryName("mv", NFC_NAME, NFD_NAME)}`)
    await chat.write({ "lib/b.js": "edited\n", [NFC_NAME]: "edited\n" })
    expect(await chat.runCommand("/merge")).toMatchObject({ status: "merged" })
    expect(repo.listChangedFiles()).toEqual([NFC_NAME, "lib/b.js"])
  })
})
