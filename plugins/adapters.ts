// The target of the dynamic import in server.ts. Everything reachable from here uses static imports.
export { createOpencode1Hooks } from "./opencode1/plugin.ts"
export { setUpOpencode2 } from "./opencode2/setup.ts"
