# Sourced by every program in a session's push-guard directory. The name of the program selects what it does.
# The caller sets real_git, runtime, package_directory, checkout and session_id: see src/git/private-dir/push-guard.ts.

guard_pattern='/push-guard/hooks$'

is_guarded() {
  "$real_git" config core.hooksPath | grep -q "$guard_pattern"
}

# Prints the core.hooksPath that the guard overrides. Fails if there is none.
print_own_hooks_path() {
  "$real_git" config --type=path --get-all core.hooksPath | grep -v "$guard_pattern" | tail -n 1 | grep .
}

print_own_hooks_directory() {
  print_own_hooks_path || printf '%s/hooks\n' "$("$real_git" rev-parse --path-format=absolute --git-common-dir)"
}

# Runs the hook that git would have run without the guard, if there is one.
run_own_hook() {
  own_hook=$(print_own_hooks_directory)/${0##*/}
  [ -f "$own_hook" ] && [ -x "$own_hook" ] || exit 0
  # Git puts its own directory first in a hook's PATH, which would bypass run_git.
  PATH=$(cd "${0%/*}/../bin" && pwd):$PATH
  exec "$own_hook" "$@"
}

# Reads git's list of ref updates from standard input, and fails if the session may not push them to the URL $1.
check_push() (
  git_dir=$("$real_git" rev-parse --absolute-git-dir) || exit
  push_directory=$PWD
  # The project's bunfig.toml, .env and runtime options must not apply.
  cd "$package_directory" || exit
  unset NODE_OPTIONS BUN_OPTIONS
  # The two variables make an executable that embeds Bun or Electron, as opencode does, run a script.
  BUN_BE_BUN=1 ELECTRON_RUN_AS_NODE=1 "$runtime" bin/pre-push.js \
    "$checkout" "$session_id" "$git_dir" "$push_directory" "$1"
)

# Whether this repository's push had --no-verify. Git does not pass that option on to the pushes of submodules.
is_own_hook_skipped() {
  [ -n "$CODEFORGE_NO_VERIFY_GIT_DIR" ] &&
    [ "$CODEFORGE_NO_VERIFY_GIT_DIR" = "$("$real_git" rev-parse --absolute-git-dir)" ]
}

run_pre_push() {
  updates=$(cat)
  if [ -n "$updates" ] && [ "$CODEFORGE_PUSH_CHECK" != off ]; then
    printf '%s\n' "$updates" | check_push "$2" || exit
  fi
  if is_own_hook_skipped; then exit 0; fi
  if [ -z "$updates" ]; then run_own_hook "$@" </dev/null; fi
  printf '%s\n' "$updates" | run_own_hook "$@"
}

# If the arguments are a push from a guarded repository, executes it such that --no-verify and an override of
# core.hooksPath affect only the repository's own hook. Otherwise returns.
exec_guarded_push() {
  parser_state=start
  # The loop rebuilds "$@", which at the subcommand holds only the global options, such as -C.
  for argument; do
    if [ "$parser_state" = start ]; then
      set --
      parser_state=global
    fi
    case $parser_state:$argument in
      global:-[Cc] | global:--git-dir | global:--work-tree | global:--namespace | global:--config-env)
        parser_state=value
        ;;
      value:* | global:-*) parser_state=global ;;
      global:push)
        hooks_paths=$("$real_git" "$@" config --get-all core.hooksPath 2>/dev/null)
        guard_path=$(printf '%s\n' "$hooks_paths" | grep "$guard_pattern" | tail -n 1 | grep .) || return
        pushing_git_dir=$("$real_git" "$@" rev-parse --absolute-git-dir) || exit
        case $hooks_paths in
          *"$guard_path") ;;
          *) set -- "$@" -c "core.hooksPath=$guard_path" ;;
        esac
        parser_state=push
        ;;
      global:*) return ;;
      push:--no-veri | push:--no-verif | push:--no-verify)
        export CODEFORGE_NO_VERIFY_GIT_DIR="$pushing_git_dir"
        continue
        ;;
      push:--verify) unset CODEFORGE_NO_VERIFY_GIT_DIR ;;
    esac
    set -- "$@" "$argument"
  done
  exec "$real_git" "$@"
}

# Runs git, but hides the guard from hook installers. Otherwise lefthook would overwrite the guard's hooks, and
# pre-commit and Git LFS would refuse to install theirs.
run_git() {
  case $* in
    "config core.hooksPath" | "config --get core.hooksPath")
      if is_guarded; then
        print_own_hooks_path
        exit
      fi
      ;;
    "rev-parse "*"--git-path hooks"* | "lfs install"* | "lfs update"* | "lfs track"*)
      if is_guarded; then set -- -c "core.hooksPath=$(print_own_hooks_directory)" "$@"; fi
      ;;
    *push*) exec_guarded_push "$@" ;;
  esac
  exec "$real_git" "$@"
}

case ${0##*/} in
  git) run_git "$@" ;;
  pre-push) run_pre_push "$@" ;;
  *) run_own_hook "$@" ;;
esac
