// Generates assets/merge-loop.schema.json from the zod schema of the settings. Run it with `npm run schema`.
import { writeFileSync } from "node:fs"
import { fileURLToPath } from "node:url"
import { z } from "zod"
import { settingsSchema } from "../src/storage/settings.ts"
import { resolvePackagePath } from "../src/util/files.ts"

/** The generated JSON Schemas, by file name in assets/. */
export const SCHEMAS: Readonly<Record<string, object>> = {
  "merge-loop.schema.json": {
    ...z.toJSONSchema(settingsSchema, { io: "input", target: "draft-7" }),
    title: "Codeforge settings",
    // Keywords that only VS Code defines.
    allowComments: true,
    allowTrailingCommas: true,
  },
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [fileName, schema] of Object.entries(SCHEMAS)) {
    writeFileSync(resolvePackagePath("assets", fileName), JSON.stringify(schema, null, 2))
  }
}
