// Tested on opencode 2.2.5. A session is idle while a plugin's command runs, so opencode's own Esc does nothing.
import type { TerminalContext } from "../opencode2-types.ts"

/** opencode interrupts a turn at the second Esc within this time. */
const SECOND_PRESS_TIMEOUT_MS = 5000

/** Calls `cancel` when the user presses Esc twice while `isEnabled`, which may read signals, returns true. */
export function bindCancelKey(keymap: TerminalContext["keymap"], isEnabled: () => boolean, cancel: () => void): void {
  let firstPressAt = 0
  function handlePress(): false {
    const isSecondPress = Date.now() - firstPressAt <= SECOND_PRESS_TIMEOUT_MS
    firstPressAt = isSecondPress ? 0 : Date.now()
    if (isSecondPress) cancel()
    return false
  }
  keymap.layer(() => ({ enabled: isEnabled(), commands: [{ bind: "escape", run: handlePress }] }))
}
