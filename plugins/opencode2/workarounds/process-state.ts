// Tested on opencode 2.2.5. It evaluates the plugin's modules again for each directory, so state that a checkout shares
// with its worktrees must be stored on `globalThis`.

/** Returns the process-wide value registered under `name`, and creates it with `createValue` on the first call. */
export function getOrCreateSingleton<Value>(name: string, createValue: () => Value): Value {
  const key = Symbol.for(`codeforge.opencode2.${name}`)
  const store = globalThis as Record<symbol, Value | undefined>
  store[key] ??= createValue()
  return store[key]
}
