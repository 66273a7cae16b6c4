// Tested on opencode 1.19.5 and 2.2.5. opencode provides its rendering modules by rewriting a plugin's imports, except
// when the plugin's path contains a colon, as it does after installing a tarball. The rewritten specifiers still
// resolve.

function importRuntimeModule<Module>(name: string): Promise<Module> {
  return import(`opentui:runtime-module:${encodeURIComponent(name)}`)
}

export const { createEffect, createSignal, onCleanup } = await import("solid-js").catch(() =>
  importRuntimeModule<typeof import("solid-js")>("solid-js"),
)

export const { createElement, insert, setProp } = await import("@opentui/solid").catch(() =>
  importRuntimeModule<typeof import("@opentui/solid")>("@opentui/solid"),
)
