# Tested on opencode 1.19.5. zsh reads this file because ZDOTDIR points here.
. "$ZDOTDIR/enter-worktree.sh"
if [ -f "${ZDOTDIR:-$HOME}/.zshenv" ]; then . "${ZDOTDIR:-$HOME}/.zshenv"; fi
