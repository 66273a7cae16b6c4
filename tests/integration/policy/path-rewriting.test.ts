import { symlinkSync } from "node:fs"
import { basename, dirname } from "node:path"
import { describe, expect, test } from "vitest"
import { evaluateToolCall } from "../../../src/policy/evaluate.ts"
import { createRepositoryQueries } from "../../../src/session/repository-queries.ts"
import { createPolicyFixture } from "../../helpers/policy/fixture.ts"
import { openDirectory } from "../../helpers/repo.ts"

const { repo, worktree, otherWorktree, context, symlinkPath, evaluateCall, evaluateCommand } = createPolicyFixture({
  dataPrefix: "the user's $data-",
})

describe("file tools", () => {
  test.each([
    "a.txt",
    "./src/../a.txt",
    repo.resolvePath("a.txt"),
    worktree.resolvePath("a.txt"),
    `${symlinkPath}/a.txt`,
  ])("rewrites %s to the worktree's copy", async (path) => {
    for (const kind of ["read", "write"]) {
      const { call } = await evaluateCall({ kind, path })
      expect(call.path, kind).toBe(`${symlinkPath}/a.txt`)
    }
  })

  test("resolves relative paths against a working directory in the checkout or the worktree", async () => {
    for (const workingDirectory of [repo.resolvePath("src"), worktree.resolvePath("src")]) {
      expect((await evaluateCall({ kind: "search" }, { workingDirectory })).call.path).toBe(`${symlinkPath}/src`)
      expect((await evaluateCommand("ls", { workingDirectory })).call.workdir).toBe(worktree.resolvePath("src"))
    }
  })

  test("rewrites the paths in a patch's headers, but not in its content", async () => {
    const createPatch = (root) =>
      `*** Begin Patch\r\n*** Update File: ${root}a.txt\r\n*** Move to: ${root}c.txt\r\n+*** Add File: ${repo.path}/x\r\n*** End Patch`
    const { call } = await evaluateCall({ kind: "patch", text: createPatch("") })
    expect(call.text).toBe(createPatch(`${symlinkPath}/`))
  })

  test("denies a patch to another session's file", async () => {
    const text = `*** Delete File:${otherWorktree.resolvePath("a.txt")}`
    await expect(evaluateCall({ kind: "patch", text })).rejects.toMatchObject({ code: "OTHER_SESSION_PROTECTED" })
  })

  symlinkSync(repo.path, worktree.resolvePath("link"))
  symlinkSync(repo.resolvePath("missing.txt"), worktree.resolvePath("dangling"))
  test.each([
    ["link/new/file.txt", "CHECKOUT_PROTECTED"],
    ["dangling", "CHECKOUT_PROTECTED"],
    [".git/hooks/pre-commit", "GIT_DIRECTORY_PROTECTED"],
    [worktree.resolvePath(".git"), "GIT_DIRECTORY_PROTECTED"],
    [".git/codeforge/journal", "STATE_PROTECTED"],
    [".git/codeforge/bbbbbbbb/a.txt", "OTHER_SESSION_PROTECTED"],
    [`${worktree.path}/../bbbbbbbb/a.txt`, "OTHER_SESSION_PROTECTED"],
  ])("allows reading %s, and denies writing it with %s", async (path, code) => {
    await expect(evaluateCall({ kind: "read", path })).resolves.toBeDefined()
    await expect(evaluateCall({ kind: "write", path })).rejects.toMatchObject({ code })
  })

  test("rewrites absolute path arguments of unknown tools, but not of Codeforge's tools", async () => {
    const args = { paths: [repo.resolvePath("a.txt"), "a.txt"], content: repo.path }
    expect((await evaluateCall({ kind: "other", name: "fs_write", args })).call.args).toEqual({
      ...args,
      paths: [`${symlinkPath}/a.txt`, "a.txt"],
    })
    const navigation = { kind: "other", name: "browser_navigate", args: { url: `file://${repo.path}/a%20b.html#top` } }
    expect((await evaluateCall(navigation)).call.args).toEqual({ url: `file://${symlinkPath}/a%20b.html#top` })
    const queries = { ...createRepositoryQueries(context), homeDirectory: repo.path }
    const { call } = await evaluateToolCall(
      { kind: "other", name: "fs_write", args: { path: "~/a.txt" } },
      context,
      queries,
    )
    expect(call.args).toEqual({ path: `${symlinkPath}/a.txt` })
    expect((await evaluateCall({ kind: "other", name: "session_merge", args })).call.args).toBe(args)
  })
})

describe("shell commands", () => {
  const checkout = repo.path
  const checkoutName = basename(checkout)
  const queries = { ...createRepositoryQueries(context), homeDirectory: dirname(checkout) }

  test.each(
    [
      `echo made > ${checkout}/FILE`,
      `echo made > "${checkout}/FILE"`,
      `echo made > '${checkout}'/FILE`,
      `echo made > ${symlinkPath}/FILE`,
      `echo made > ~/${checkoutName}/FILE`,
      `echo made > "$HOME"/${checkoutName}/FILE`,
      `echo made > "\${HOME}/${checkoutName}/FILE"`,
      `cd ${checkout}/src && echo made > ../FILE`,
      `D=${checkout}; echo made | tee $D/FILE`,
      `export D=${checkout}; sh -c 'echo made > "$D/FILE"'`,
      `echo made | dd of=${checkout}/FILE`,
      `echo made | sort --output=${checkout}/FILE`,
      `sh -c "echo made > ${checkout}/FILE"`,
      `bash +x -e +o pipefail -c 'echo made > ${checkout}/FILE'`,
      `X=made; bash -c "sh -c 'echo $X > ${checkout}/FILE'"`,
      `bash <<END\necho made > ${checkout}/FILE\nEND`,
      ...[
        "{ sh; }",
        "(cd src && sh)",
        "if true; then sh; fi",
        "for i in 1; do sh; done",
        "run() { sh; }; run",
        "eval sh",
        "bash -c 'exec sh'",
      ].map((reader) => `${reader} <<END\necho made > ${checkout}/FILE\nEND`),
      `cat <<END | { sh; }\necho made > ${checkout}/FILE\nEND`,
      `sh <<END\necho made > ${checkout}/FILE; sh\nEND`,
      `while read -r f; do echo made > "$f"; done <<'END'\n${checkout}/FILE\nEND`,
      `for f in ${checkout}/FILE; do echo made | tee $f; done`,
      `echo made | tee ${checkout}/{FILE,twin}`,
      `echo "$(echo made | tee ${checkout}/FILE)"`,
    ].map((command, index) => [command.replace("FILE", `made-${index}`), `made-${index}`]),
  )("%j writes to the worktree and not to the checkout", async (command, fileName) => {
    const { call } = await evaluateToolCall({ kind: "shell", command }, context, queries)
    openDirectory(call.workdir).runShell(call.command)
    expect(worktree.read(fileName)).toBe("made\n")
    expect(repo.getStatus()).toBe("")
  })

  test.each([
    `echo ${checkout}/a.txt > notes.txt`,
    `cat > notes.txt <<END\n${checkout}/a.txt\nEND`,
    `{ sh < setup.sh; date | sh; cat > notes.txt; } <<END\n${checkout}/a.txt\nEND`,
    `git commit -m "${checkout}/a.txt is fixed"`,
    `git commit -m${checkout}`,
    `gh pr create -t ${checkout} -b ${checkout}`,
    `grep -r ${checkout} .`,
    `grep -C 2 ${checkout} a.txt`,
    `scp a.txt user@example.com:${checkout}/a.txt`,
    `ls ${checkout}-other ${checkout}/../sibling /mnt${checkout} ${checkout}/.git/HEAD`,
  ])("does not rewrite %j", async (command) => {
    expect((await evaluateCommand(command)).call.command).toBe(command)
  })
})

test("rewrites paths in inline code, in lists, in the input of xargs and after options without a value", async () => {
  const { repo, worktree, evaluateCommand } = createPolicyFixture()
  for (const createCommand of [
    (root) => `node -e 'fs.rmSync("${root}/a.txt")'`,
    (root) => `PATH=$PATH:${root}/bin make`,
    (root) => `echo ${root}/a ${root}/b | xargs rm`,
    (root) => `python3 -u - argument <<'END'\nopen("${root}/a.txt")\nEND`,
    (root) => `java -cp .:${root}/lib/a-library-with-a-long-name.jar:${root}/classes Main`,
    (root) => `gcc -Wl,-rpath,${root}/lib main.c`,
    (root) => `git diff -b ${root}/a.txt`,
    (root) => `git ls-files -m ${root}/src`,
    (root) => `jq -C . ${root}/a.json`,
    (root) => `ag -t pattern ${root}/src`,
  ]) {
    expect((await evaluateCommand(createCommand(repo.path))).call.command).toBe(createCommand(worktree.path))
  }
})

test("denies a command in which the shell would split the worktree's path at a space", async () => {
  const { repo, evaluateCommand } = createPolicyFixture({ dataPrefix: "data directory-" })
  for (const command of [`D=${repo.path}; sh -c "rm -r $D/src"`, `echo ${repo.path}/src | xargs rm -r`]) {
    await expect(evaluateCommand(command), command).rejects.toMatchObject({ code: "UNQUOTED_WORKTREE_PATH" })
  }
})
