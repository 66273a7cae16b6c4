import { expect, test } from "vitest"
import { writeInheritedConfig } from "../../../plugins/opencode2/workarounds/inherited-config.ts"
import { createTempDirectory, openDirectory } from "../../helpers/repo.ts"

test("merges the config above the checkout, resolves its relative paths and disables snapshots", () => {
  const root = openDirectory(createTempDirectory())
  root.write({
    "opencode.json": '{"model": "shared/ancestor"}',
    "work/opencode.jsonc": '\uFEFF{"plugins": ["./local"], "snapshots": true, "agents": {"a": {"steps": 1}}, } // note',
    "work/team/opencode.json": '{"plugins": ["named"], "agents": {"a": {"system": "{file:rules.md}"}}}',
    "work/team/.opencode/opencode.json": "{malformed",
    "work/team/.opencode/agents/b.md": "Agent b.",
  })
  const writeConfig = () =>
    writeInheritedConfig(root.resolvePath("work/team/project"), root.resolvePath("data/12345678"))
  writeConfig()
  expect(JSON.parse(root.read("data/opencode.json"))).toEqual({
    plugins: [root.resolvePath("work/local"), "named"],
    agents: { a: { steps: 1, system: `{file:${root.resolvePath("work/team/rules.md")}}` } },
    snapshots: false,
  })
  expect(root.read("data/.opencode/agents/b.md")).toBe("Agent b.")

  root.runShell("rm -r work/team/.opencode")
  writeConfig()
  expect(root.runShell("ls -A data"), "after the source is deleted").toBe("opencode.json")
})
