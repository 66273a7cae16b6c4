export { evaluateToolCall } from "./evaluate.ts"
export { isCredential, isDocumentation } from "./file-kinds.ts"
export { hideSymlinkPath, joinWithoutNormalizing } from "./paths.ts"
export { isCodeforgeTool, isToolOffered, ROLES, type Role, TOOL_ACCESS } from "./roles.ts"
export { filterReviewerSearchOutput } from "./rules/reviewer-reads.ts"
export { USER_ONLY_SUBCOMMANDS } from "./rules/user-only.ts"
export type {
  GitLocation,
  PolicyContext,
  PolicyDecision,
  RepositoryQueries,
  SessionContext,
  ToolCall,
} from "./types.ts"
