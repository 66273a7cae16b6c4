export { formatSubagentFailure, runSubagent } from "./run-subagent.ts"
