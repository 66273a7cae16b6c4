// The package ships TypeScript sources, because opencode cannot install a package with a build script from a git URL.
import { fileURLToPath } from "node:url"
import { build } from "esbuild"

/** Matches neither a path nor a `node:` module. */
const PACKAGE_SPECIFIER = /^[@a-z][^:]*$/

/** Leaves a package out of the bundle. A `data:` module can import it only by absolute URL. */
function resolvePackage({ path }) {
  const url = import.meta.resolve(path)
  // The package loads while esbuild is working. The bundle's own import of it reports any failure.
  import(url).catch(() => {})
  return { path: url, external: true }
}

/** Runs the TypeScript module at `url` in Node. One in-memory bundle loads twice as fast as a loader hook. */
export async function importTypeScript(url) {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(url)],
    bundle: true,
    write: false,
    format: "esm",
    platform: "node",
    tsconfigRaw: {},
    plugins: [{ name: "packages", setup: ({ onResolve }) => onResolve({ filter: PACKAGE_SPECIFIER }, resolvePackage) }],
    // The bundle has one `import.meta.url` for all modules, and only this module reads it.
    define: { "import.meta.url": JSON.stringify(import.meta.resolve("../src/util/files.ts")) },
    footer: { js: "//# sourceURL=codeforge.bundle.js" },
  })
  await import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString("base64")}`)
}
