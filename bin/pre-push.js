// Started by assets/push-guard.sh, in the runtime that loaded the plugin. Only Bun runs TypeScript by itself.
const mainUrl = import.meta.resolve("../src/session/push/hook-main.ts")
if (process.versions.bun) {
  await import(mainUrl)
} else {
  const { importTypeScript } = await import("./import-typescript.js")
  await importTypeScript(mainUrl)
}
