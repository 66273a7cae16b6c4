# Tested on opencode 1.19.5. bash and zsh source this before the user's !command, whose wrapper runs `cd "$1"`.
if [ "$#" = 1 ] && [ "$1" = "$CODEFORGE_CHECKOUT_CWD" ]; then set -- "$CODEFORGE_WORKTREE_CWD"; fi

# Restore the variables that select the user's own start-up files.
if [ -n "$CODEFORGE_BASH_ENV" ]; then BASH_ENV=$CODEFORGE_BASH_ENV; else unset BASH_ENV; fi
if [ -n "$CODEFORGE_ZDOTDIR" ]; then ZDOTDIR=$CODEFORGE_ZDOTDIR; else unset ZDOTDIR; fi
unset CODEFORGE_BASH_ENV CODEFORGE_ZDOTDIR CODEFORGE_CHECKOUT_CWD CODEFORGE_WORKTREE_CWD
if [ -n "$BASH_VERSION" ] && [ -f "$BASH_ENV" ]; then . "$BASH_ENV"; fi
