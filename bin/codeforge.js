#!/usr/bin/env node
import { importTypeScript } from "./import-typescript.js"

await importTypeScript(import.meta.resolve("../src/cli/main.ts"))
