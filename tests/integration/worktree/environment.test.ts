import { statSync, symlinkSync, truncateSync } from "node:fs"
import { basename, join } from "node:path"
import { afterEach, expect, test, vi } from "vitest"
import { getWorktreeEnvironment } from "../../../src/worktree/environment.ts"
import { rewriteEnvFile } from "../../../src/worktree/path-mapping.ts"
import { selectIgnoredPaths } from "../../../src/worktree/selection.ts"
import { createHarness } from "../../helpers/harness.ts"
import { createRepo, createTempDirectory, openDirectory } from "../../helpers/repo.ts"
import { isCommandAvailable } from "../../helpers/session/fixtures.ts"

afterEach(() => vi.unstubAllEnvs())

const PATHS = { checkout: "/code/app", worktree: "/data/0123abcd", gitDir: "/git/0123abcd" }

test.each([
  ["A=/code/app", "A=/data/0123abcd"],
  ["DB=sqlite:////code/app/dev.db\r\n", "DB=sqlite:////data/0123abcd/dev.db\r\n"],
  ['CFLAGS="-I/code/app/include"', 'CFLAGS="-I/data/0123abcd/include"'],
  ["A=/code/app-2:/code/app.old:/srv/code/app:/code/app/.git/x", undefined],
  ['\uFEFFexport COMPOSE_PROJECT_NAME="shop" # note', "\uFEFFexport COMPOSE_PROJECT_NAME=app-0123abcd # note"],
  ["CARGO_TARGET_DIR=~/target", "CARGO_TARGET_DIR=/git/0123abcd/build/cargo_target_dir"],
  ["BUILD_DIR=/code/app/out\nMIX_BUILD_PATH=_build", "BUILD_DIR=/data/0123abcd/out\nMIX_BUILD_PATH=_build"],
])("rewrites the env file %j", (text, expected) => {
  expect(rewriteEnvFile(PATHS, text)).toBe(expected ?? text)
})

test("maps inherited variables that name the checkout, by any spelling, or a shared build directory", () => {
  const home = openDirectory(createTempDirectory())
  home.write({ "app/a.txt": "", "cargo/config.toml": '[build]\ntarget-dir = "/shared"\n' })
  symlinkSync(join(home.path, "app"), join(home.path, "link"))
  const variables = {
    HOME: home.path,
    CARGO_HOME: join(home.path, "cargo"),
    CARGO_TARGET_DIR: "",
    APP_DATA: `${home.path}/link/data`,
    APP_CONFIG: "~/app/config",
    UV_PROJECT_ENVIRONMENT: "/shared/venv",
    PATH: `${home.path}/app/tools:/usr/bin`,
  }
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value)
  const environment = getWorktreeEnvironment({ ...PATHS, checkout: join(home.path, "app") })
  expect(environment).toMatchObject({
    APP_DATA: "/data/0123abcd/data",
    APP_CONFIG: "/data/0123abcd/config",
    CARGO_TARGET_DIR: "/git/0123abcd/build/cargo_target_dir",
    UV_PROJECT_ENVIRONMENT: "/git/0123abcd/build/uv_project_environment",
    COMPOSE_PROJECT_NAME: "app-0123abcd",
  })
  expect(environment.PATH.split(":"), "a PATH entry that the worktree lacks").toContain(`${home.path}/app/tools`)
})

test("selects ignored paths within the limits, and gives the reason for each that is left out", async () => {
  const repo = createRepo({ ".gitignore": "*\n!.gitignore\n" })
  const files = [
    "gen/a.js",
    "go.work",
    "big/a",
    "seed/a",
    "data/a",
    "data/b",
    "a.log",
    "env/pyvenv.cfg",
    "env/CACHEDIR.TAG",
  ]
  repo.write(
    Object.fromEntries([...files, "target/CACHEDIR.TAG", "__pycache__/a.pyc", "tree/.git"].map((file) => [file, ""])),
  )
  repo.write({ "build/app": `\0${repo.path}/build/lib`, ".worktreeinclude": "\uFEFFseed/\r\n!data/b\r\n" })
  for (const file of ["big/a", "seed/a"]) truncateSync(repo.resolvePath(file), 60e6)
  const ignoredPaths = "gen go.work big seed data a.log env target __pycache__ tree build".split(" ")
  const { paths, omitted } = await selectIgnoredPaths(repo.path, ignoredPaths)
  expect(paths.sort()).toEqual(["data/a", "env", "gen", "go.work", "seed"])
  expect(Object.fromEntries(omitted.map(({ path, reason }) => [path, reason]))).toEqual({
    "a.log": "a log",
    big: "too large",
    build: "built for the checkout's path",
    "data/b": "excluded by .worktreeinclude",
    tree: "another git worktree",
  })
})

test("gives each session relocated and backdated copies, the checkout's siblings, and its own ports", async () => {
  const sibling = createRepo({ "lib.txt": "sibling\n" })
  const repo = createRepo({ ".gitignore": ".env\nbuild/\ncurrent\n", "src/a.txt": "user\n" })
  repo.write({ ".env": `ROOT=${repo.path}\n`, "build/CMakeCache.txt": `${repo.path}/src`, "build/server.pid": "1" })
  symlinkSync(repo.resolvePath("src"), repo.resolvePath("current"))
  const harness = await createHarness(repo)
  await harness.codeforge.maintenance.run()
  const [first, second] = [harness.createChat(), harness.createChat()]
  const script = `echo agent > src/a.txt; . ./.env; cat $ROOT/src/a.txt current/a.txt ../${basename(sibling.path)}/lib.txt; ls build`
  expect(await first.runShell(script)).toBe("agent\nagent\nsibling\nCMakeCache.txt")
  expect(first.worktree.read("build/CMakeCache.txt")).toBe(`${first.worktree.path}/src`)
  const getMtime = (path) => statSync(first.worktree.resolvePath(path)).mtimeMs
  expect(getMtime("build/CMakeCache.txt"), "build output is older than sources").toBeLessThan(getMtime(".gitignore"))
  const ports = [await first.runShell("echo $CODEFORGE_PORT"), await second.runShell("echo $CODEFORGE_PORT")]
  expect(Math.abs(ports[0] - ports[1]), `the distance between ports ${ports}`).toBeGreaterThanOrEqual(10)
  expect((await first.runCommand("/merge")).text, "unchanged copies are not named").not.toContain("ignored files")
})

test.skipIf(!isCommandAvailable("python3", "-m", "venv", "-h"))(
  "redirects an editable install in an environment outside the project, without shadowing the standard library",
  async () => {
    const repo = createRepo({
      "pyproject.toml": "",
      "src/json.py": "raise SystemExit(1)\n",
      "src/pkg.py": "who = 'user'\n",
    })
    const environment = createTempDirectory()
    repo.runShell(
      `python3 -m venv --without-pip ${environment}; cd ${environment}/lib/*/site-packages; echo ${repo.path}/src > pkg.pth`,
    )
    const script = `echo "who = 'agent'" > src/pkg.py; ${environment}/bin/python -Bc "import json, pkg; print(pkg.who)"`
    expect(await (await createHarness(repo)).createChat().runShell(script)).toBe("agent")
  },
)

test("allows the worktree's .envrc in direnv only while it equals an allowed one in the checkout", async () => {
  const programs = openDirectory(createTempDirectory())
  const stub = `if test $1 = status; then cat ${programs.path}/status; else cat .envrc >> ${programs.path}/allowed; fi`
  programs.write({ direnv: `#!/bin/sh\n${stub}\n`, status: "Found RC allowed 1\n", allowed: "" })
  vi.stubEnv("PATH", `${programs.path}:${process.env.PATH}`)
  const chat = (await createHarness(createRepo({ ".envrc": "user\n" }))).createChat()
  await chat.write({ ".envrc": "agent\n" })
  programs.write({ status: "Found RC allowed 0\n" })
  await chat.write({ ".envrc": "user\n" })
  expect(programs.read("allowed"), "while the user's is blocked, or the session's differs").toBe("")
  await chat.runShell("true")
  expect(programs.read("allowed")).toBe("user\n")
})
