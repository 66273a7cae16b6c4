import type { TuiPlugin } from "@opencode-ai/plugin/tui"
import { mountOpencode1Sidebar } from "./sidebar/opencode1.ts"
import { mountOpencode2Sidebar } from "./sidebar/opencode2.ts"

const tui: TuiPlugin = async (api) => mountOpencode1Sidebar(api)

/** The terminal plugin: opencode 1 calls `tui`, and opencode 2 calls `setup`. */
export default { id: "codeforge", tui, setup: mountOpencode2Sidebar }
