import { describe, expect, it } from "vitest"
import { createDirectoryReader, createTreeReader } from "../../../src/git/file-reader.ts"
import { createRepo } from "../../helpers/repo.ts"

const repo = createRepo({
  ".gitignore": "*.log\n",
  "a.md": "\uFEFFone\r\n",
  "d/[x] 文.md": "二\n",
  "d/empty": "",
  "d2/b": "",
})
repo.runShell("ln -s a.md link.md && ln -s d linked && git add -A && git commit -qm Links")

describe.each([
  ["a tree", createTreeReader(repo.path, "HEAD")],
  ["a directory", createDirectoryReader(repo.path)],
])("a reader of %s", (_, reader) => {
  it("lists all files, or those in one directory", async () => {
    expect(await reader.list()).toHaveLength(7)
    expect(await reader.list("d")).toEqual(["d/[x] 文.md", "d/empty"])
    expect(await reader.list("missing")).toEqual([])
  })

  it("reads regular files as normalized text, and does not follow symlinks", async () => {
    const texts = await reader.read(["a.md", "d/[x] 文.md", "d/empty", "d", "missing/x", "link.md", "linked/empty"])
    expect(Object.fromEntries(texts)).toEqual({ "a.md": "one\n", "d/[x] 文.md": "二\n", "d/empty": "" })
  })
})

it("a directory reader lists untracked files, but not ignored or deleted ones", async () => {
  const other = createRepo({ ".gitignore": "*.log\n", gone: "" })
  other.runShell("rm gone && touch new x.log")
  expect(await createDirectoryReader(other.path).list()).toEqual([".gitignore", "new"])
})
