import { expect, test } from "vitest"
import { findUndeclaredPackages } from "../../../src/checks/undeclared-packages/find.ts"
import { createRepo, createTempDirectory, openDirectory } from "../../helpers/repo.ts"

const SITE_PACKAGES = ".venv/lib/python3/site-packages"

async function listUndeclaredPaths(directory, checkoutFiles, worktreeFiles, script) {
  const checkout = openDirectory(createTempDirectory())
  checkout.write(checkoutFiles)
  const worktree = createRepo({ ".gitignore": directory, ...checkoutFiles, ...worktreeFiles }, { commit: false })
  if (script) worktree.runShell(script)
  const packages = await findUndeclaredPackages({ checkout: checkout.path, worktree: worktree.path }, directory)
  return packages.map(({ path }) => path)
}

function createNodePackage(name, manifest = {}) {
  return { [`node_modules/${name}/package.json`]: JSON.stringify({ version: "1.0.0", ...manifest }) }
}

function createPythonPackage(name, { module = name, metadata = "" } = {}) {
  const distInfo = `${name}-1.0.dist-info`
  const files = {
    RECORD: `../../../bin/${name},,\n${module}/a.py,,\n${distInfo}/RECORD,,\n`,
    METADATA: metadata,
    REQUESTED: "",
  }
  return Object.fromEntries(Object.entries(files).map(([file, text]) => [`${SITE_PACKAGES}/${distInfo}/${file}`, text]))
}

test("finds the new packages whose version npm's lockfile lacks", async () => {
  const names = ["locked", "upgraded", "@scope/unsaved"]
  const packages = { "node_modules/locked": { version: "1.0.0" }, "node_modules/upgraded": { version: "0.1.0" } }
  const paths = await listUndeclaredPaths("node_modules", createNodePackage("copied"), {
    "package-lock.json": JSON.stringify({ packages }),
    "node_modules/.package-lock.json": JSON.stringify({
      packages: Object.fromEntries(names.map((name) => [`node_modules/${name}`, { version: "1.0.0" }])),
    }),
    ...Object.assign({}, ...names.map((name) => createNodePackage(name))),
    "package.json": '{"dependencies":{"upgraded":"*","added-by-bun":"*"}}',
    ...createNodePackage("added-by-bun"),
  })
  expect(paths).toEqual(["node_modules/@scope/unsaved", "node_modules/upgraded"])
})

test("without npm's lockfile, finds the new packages that nothing requires", async () => {
  const optionalPeer = { peerDependencies: { peer: "*" }, peerDependenciesMeta: { peer: { optional: true } } }
  const paths = await listUndeclaredPaths("node_modules", createNodePackage("copied"), {
    "packages/a/package.json": '{"devDependencies":{"direct":"*"}}',
    ...createNodePackage("direct", optionalPeer),
    ...createNodePackage("direct/node_modules/nested", { dependencies: { hoisted: "*" } }),
    ...createNodePackage("hoisted"),
    ...createNodePackage("peer"),
  })
  expect(paths).toEqual(["node_modules/peer"])
})

test("finds the new Python packages that nothing requires, without the directories that they share", async () => {
  const paths = await listUndeclaredPaths(".venv", createPythonPackage("copied"), {
    "requirements/dev.txt": "Direct-Package==1.0\n",
    ...createPythonPackage("direct_package", { metadata: "Requires-Dist: transitive>=1\n" }),
    ...createPythonPackage("transitive"),
    ...createPythonPackage("pip"),
    ...createPythonPackage("plugin", { module: "copied" }),
    ...createPythonPackage("unsaved"),
  })
  expect(paths).toEqual(
    ["plugin-1.0.dist-info", "unsaved", "unsaved-1.0.dist-info"].map((name) => `${SITE_PACKAGES}/${name}`),
  )
})

test("accepts the dependencies of a linked package whose manifest git does not list, as in a submodule", async () => {
  const files = {
    ".gitignore": "node_modules\nlib\n",
    "lib/package.json": '{"devDependencies":{"hoisted":"*"}}',
    ...createNodePackage("hoisted"),
  }
  expect(await listUndeclaredPaths("node_modules", {}, files, "ln -s ../lib node_modules/lib")).toEqual([])
})

test.each([".pnpm", ".bun"])("finds the new symlinks into %s that nothing requires", async (store) => {
  const files = {
    "package.json": '{"dependencies":{"direct":"*"}}',
    [`node_modules/${store}/lock.yaml`]: "",
    ...createNodePackage(`${store}/direct@1/node_modules/direct`, { dependencies: { hoisted: "*" } }),
    ...createNodePackage(`${store}/hoisted@1/node_modules/hoisted`),
    ...createNodePackage(`${store}/unsaved@1/node_modules/unsaved`),
  }
  // The manifests keep the mtime that they have in the package manager's cache.
  const script = `cd node_modules; touch -t 202001010000 .codeforge-copied
    touch -t 201001010000 ${store}/*/node_modules/*/package.json; ln -s ${store}/*/node_modules/* .`
  expect(await listUndeclaredPaths("node_modules", {}, files, script)).toEqual(["node_modules/unsaved"])
})

test("accepts what an existing Python package requires after an upgrade, or for a declared extra", async () => {
  const metadata = [
    "Requires-Dist: added>=1",
    'Requires-Dist: nested[fast]; extra == "all" or extra == "standard"',
    "Requires-Dist: unsaved; extra == 'test'",
  ].join("\n")
  const checkoutFiles = {
    ...createPythonPackage("server", { metadata }),
    ...createPythonPackage("nested", { metadata: "Requires-Dist: speedup ; extra == 'fast'\r\n" }),
  }
  const paths = await listUndeclaredPaths(".venv", checkoutFiles, {
    "pyproject.toml": 'dependencies = ["Server[cli, standard]>=2"]\ntest = []\n',
    "environment.yml": "- pip:\n  - listed\n",
    "requirements-dev.lock": "pinned==1.0\n",
    ...Object.assign(
      {},
      ...["added", "speedup", "listed", "pinned", "unsaved"].map((name) => createPythonPackage(name)),
    ),
  })
  expect(paths).toEqual(["unsaved", "unsaved-1.0.dist-info"].map((name) => `${SITE_PACKAGES}/${name}`))
})
