// Lets `npm start` and `npm test` each work alone on a fresh clone.
import { execSync } from "node:child_process"
import { existsSync } from "node:fs"

if (!existsSync("node_modules/.package-lock.json")) execSync("npm ci --no-audit --no-fund", { stdio: "inherit" })
