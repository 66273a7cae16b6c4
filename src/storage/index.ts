export { type AuditEvent, openAuditLog } from "./audit-log.ts"
export { CachedRecord } from "./cached-record.ts"
export { JsonLinesLog } from "./json-lines-log.ts"
export { JsonStore, parseRecord, serializeRecord } from "./json-store.ts"
export {
  acquireFifoLock,
  acquireLock,
  type FifoLockOptions,
  hasLockOwnerExited,
  isLocked,
  type ReleaseLock,
  tryAcquireLock,
  waitForGitLock,
  waitUntilUnlocked,
  withLock,
} from "./locks.ts"
export { upgradeSessionStateIfFormat1 } from "./migrations/format-2-records.ts"
export { migrateStore } from "./migrations/migrate.ts"
export {
  BUILT_IN_CHECKS,
  formatRetentionPeriod,
  isIsolationDisabledByEnvironment,
  parseSettings,
  readSettings,
  readSettingsIfValid,
  SETTINGS_FILE,
  type Settings,
} from "./settings.ts"
