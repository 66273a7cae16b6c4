// Usage: memory-child.ts <checkout> <change directory>. Reviews and lands the directory's files in the checkout, and
// prints this process's idle and peak resident size as JSON.

import assert from "node:assert/strict"
import { setTimeout as sleep } from "node:timers/promises"
import { createHarness } from "../tests/helpers/harness.ts"
import { openDirectory } from "../tests/helpers/repo.ts"

const [checkout, changeDirectory] = process.argv.slice(2)
const harness = await createHarness(openDirectory(checkout))
// The in-process host would retain every review request, which must not count as the plugin's memory.
harness.reviewerPrompts.push = () => 0
await sleep(500)
const idleBytes = process.memoryUsage.rss()

const chat = harness.createChat()
await chat.runShell(`cp -R "${changeDirectory}/." .`)
const { text } = await chat.runCommand("/merge")
assert(harness.repo.countCommits() === 2, text)
console.log(JSON.stringify({ idleBytes, peakBytes: process.resourceUsage().maxRSS * 1024 }))
