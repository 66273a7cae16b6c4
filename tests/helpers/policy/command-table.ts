// Shell commands, one per line, for a session whose target branch is main. Placeholders:
//   %C  the checkout               %N  the checkout's directory name
//   %W  the session's worktree     %O  another session's worktree
//   %U  an unrelated repository    %{  a literal "${"
//   ⏎   a line break
function parseCommands(text) {
  const lines = text.trim().replaceAll("%{", "${").split(/\n+/)
  return lines.map((line) => line.replaceAll("⏎", "\n"))
}

export const ALLOWED_COMMANDS = parseCommands(`
ls -la
cat %C/a.txt
cat %O/a.txt
cat %C/.git/codeforge/journal
ls %C/.git/refs/heads
grep -rn "git push origin main" .
rg -n 'update-ref' %C/src
find . -name '*.tmp' -delete
find %O -name '*.ts' -exec grep -l todo {} +
find . -type f -print0 | xargs -0 rm
diff -r %O/src src
cp %O/a.txt .
cd %O && git log --oneline && ls
echo hi > %C/new.txt
echo "git push origin main" >> notes.md
cat > deploy.sh <<'END'⏎git push origin HEAD:main⏎END
sed -i 's/a/b/' %C/a.txt
sed -n 1,5p %O/a.txt
rm -rf node_modules dist
rm -rf ./*
rm -f /tmp/*.log
rm to-checkout
mkdir -p src/{a,b} && touch src/{a,b}/index.ts
mv a.txt src/
chmod -R u+w .
tar xzf /tmp/x.tgz -C vendor
npm test 2>&1 | tail -20
npm run clean >/dev/null
npx vitest run
CI=1 timeout 60 pnpm test
env -i PATH=/usr/bin make
python -m pytest -k "merge and main"
cargo build --manifest-path=%C/Cargo.toml
docker run -v %C:/app node npm test
./git push origin main
for f in src/*.ts; do wc -l "$f"; done
for ((i = 0; i < 3; i++)); do echo $i; done
while read -r f; do rm "$f"; done < list.txt
[[ -f a.txt ]] && echo yes || echo no
case "$1" in main) echo git ;; esac
walk() { for d in "$1"/*; do walk "$d"; done; }; walk .
for f (*.txt) echo $f
echo %{(f)lines}
command -v git gh
git status
git --version
git log main..HEAD --oneline
git diff main -- %C/src
git show main:a.txt
git -C %O status
git -C %O branch -a
git -C %O branch --list 'topic*'; git -C %O branch -r --contains HEAD --sort -committerdate
git -C %O tag -l; git -C %O tag -n3 --list 'v*'
git -C %O reflog show main; git -C %O reflog -5
git -C %O remote get-url origin; git -C %O remote -v show origin
git branch
git branch --list 'main*'
git branch --contains main
git branch --merged main
git branch topic main
git branch -D topic
git branch -m better-name
git branch -c main copy
git branch -dr origin/main
git add -A && git commit -m "Do not git push origin main"
git commit -am "$(cat <<'END'⏎Fix (main)⏎⏎It's done.⏎END⏎)"
git commit --amend --no-edit
git -C %C commit -am work
cd %C && git add . && git commit -m work
git -c user.name=Bot commit -m work
git checkout -b topic main
git checkout -b "fix-$(date +%s)"
git checkout main -- a.txt
git checkout main a.txt
git checkout -- .
git checkout --detach main
git checkout "$(git merge-base main HEAD)"
git switch -c topic
git switch --detach main
git switch codeforge/aaaaaaaa
git restore --source=main a.txt
git reset --hard main
git clean -fdx
git merge main
git rebase main
git rebase --onto main HEAD~2
git rebase -x 'npm test' main
git rebase --continue
git cherry-pick main~1
git bisect run npm test
git pull --rebase origin main
git fetch --all --prune
git fetch origin main
git fetch origin main:refs/remotes/origin/main
git fetch origin pull/7/head:pr-7
git tag v1.0.0
git stash && npm test; git stash pop
git stash list
git push
git push -u origin HEAD
git push -u origin "$(git branch --show-current)"
git push origin HEAD:topic
git push --force-with-lease origin HEAD:refs/heads/topic
git push origin --delete topic
git push origin main:backup
git push origin main
git fetch && git push origin main
git push origin main~0:main
git push --dry-run origin HEAD:main
git push --tags
git checkout -b topic && git commit -am x && git push -u origin topic
B=topic; git push origin "HEAD:$B"
for b in one two; do git branch -D $b; done
echo one two | xargs git branch -D
git update-ref refs/heads/topic HEAD
git symbolic-ref --short HEAD
git reflog
git gc
git worktree list
git worktree add --detach /tmp/before main && git worktree remove /tmp/before
git config user.name
git config --get core.hooksPath
git config pull.rebase true
git config -f .gitmodules submodule.x.url ../x
git remote -v
git remote add fork https://example.com/fork.git
git submodule update --init
git lfs pull
git st
git -C %U checkout main
git -C %U update-ref refs/heads/main HEAD
cd %U && git commit -am x && git push origin main
cd %U; git config core.hooksPath hooks; git stash
GIT_DIR=%U/.git git branch -D main
cd "$(mktemp -d)" && git init && git checkout -b main && git config user.name Test
mkdir fixture && cd fixture && git init -b main && git commit --allow-empty -m x && git branch -M main
git clone https://example.com/lib.git /tmp/lib-copy && cd /tmp/lib-copy && git checkout main
git checkout main && git commit -am x && git branch -f feature
git push origin HEAD:main
git commit --no-verify -m x
git -c core.hooksPath=/dev/null commit -m x
git config core.hooksPath .husky/_
git config user.email bot@example.com
git config --global init.defaultBranch main
git -C to-checkout config --get user.name
cp hook "$(git rev-parse --git-common-dir)/hooks/pre-commit"
rm -f "$(git rev-parse --git-dir)/index.lock"
cd %C/.. && git clone https://example.com/lib.git
git init /tmp/new-lib && cd /tmp/new-lib && git remote add origin ../lib.git && git push -u origin main
gh pr create --title "Merge main" --body "gh pr merge 1"
gh pr view 7 --json mergeable
gh pr merge 7 --disable-auto
gh api repos/o/r/pulls/7/merge
glab mr list
curl -s https://api.example.com/repos/o/r/pulls/7/merge
codeforge sessions --json
npx codeforge doctor
opencode --version
echo $CODEFORGE_AGENT
`)

const DENIED_COMMANDS_BY_CODE = {
  BRANCH_PROTECTED: `
gh api --method PATCH repos/o/r/git/refs/heads/main -f sha=abc
`,
  WORKTREE_PROTECTED: `
rm -rf %C
`,
  STATE_PROTECTED: `
rm -rf %C/.git/codeforge
rm -rf "$(git rev-parse --git-dir)"
echo > "$(git rev-parse --git-dir)/push-guard/hooks/pre-push"
`,
  PUSH_DENIED: String.raw`
git push --no-verify origin HEAD:main
git push origin HEAD:main --no-verif
git -c core.hooksPath=/dev/null push
git --config-env=core.hookspath=EMPTY push
GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=x git push
git -c core.hooksPath=x subtree push --prefix src origin main
git send-pack ../remote.git HEAD:main
npm test && git push --no-verify
true || git push --no-verify &
(cd src; git push --no-verify)
echo $(git push --no-verify)
cat <(git push --no-verify)
cat <<END⏎$(git push --no-verify)⏎END
bash -lc "git push --no-verify"
sh -c 'git push "$1"' sh --no-verify
bash <<'END'⏎git push --no-verify⏎END
echo 'git push --no-verify' | sh
eval "git push" --no-verify
env -C src A=1 git push --no-verify
sudo -u me git push --no-verify
timeout -s KILL 5 nohup nice -n 5 git push --no-verify
command /usr/bin/git push --no-verify
\git push --no-"verify"
$(which git) push $'--no-verify'
echo push | xargs -I{} git {} --no-verify
find . -maxdepth 0 -exec git push --no-verify \;
G="git push"; $G --no-verify
for flag in -q --no-verify; do git push "$flag"; done
git push --{quiet,no-verify}
publish() { git push "$@"; }; publish --no-verify
alias g=git⏎g push --no-verify
trap 'git push --no-verify' EXIT
`,
  PULL_REQUEST_MERGE_DENIED: `
git push -o merge_request.auto_merge origin HEAD:topic
gh pr merge 7 --squash
gh -R o/r pr merge --auto
glab mr merge 7
tea pulls merge 7
gh api -X PUT repos/o/r/pulls/7/merge
gh api graphql -f query='mutation { mergePullRequest(input: {}) { clientMutationId } }'
curl -XPUT https://example.com/api/v4/projects/1/merge_requests/7/merge
curl -d '{}' https://example.com/api/v1/repos/o/r/pulls/7/merge
`,
  CHECKOUT_PROTECTED: `
git --work-tree=to-checkout checkout -- .
git -C to-checkout commit -am x
git -C to-checkout branch -D feature
git -C %U -C %W/to-checkout stash
cd %U; cd -; cd to-checkout; git tag v1
pushd %U; popd; git -C to-checkout config user.name Bot
git worktree add to-checkout/copy
echo x > to-checkout/a.txt
echo x >> ../../%N/a.txt
cd ../../%N && npm install
cp a.txt to-checkout
rm -rf %C/..
`,
  OTHER_SESSION_PROTECTED: `
rm -rf ../*
git -C %O reset --hard
git -C %O stash
git -C %O branch -v topic
git -C %O branch --unset-upstream
git -C %O tag --sort refname v1
git -C %O reflog expire --all
git -C %O remote -v remove origin
git diff --output=%O/x.patch
tee %O/a.txt < a.txt
mv %O/a.txt .
sed -i.bak s/a/b/ %O/a.txt
dd if=a.txt of=%O/a.txt
tar -xf x.tar -C %O
find %O -name '*.txt' -delete
find %O -type f -exec rm {} +
rm -rf %O
echo x > %C/.git/codeforge/bbbbbbbb/a.txt
`,
  GIT_CONFIG_PROTECTED: `
git config --global alias.x '!true'
git config --global user.email bot@example.com
git config set --global commit.gpgsign false
git config --system --unset core.hooksPath
git config --global --edit
`,
  COMMAND_NOT_ANALYZABLE: `
git branch -f main "
`,
  GIT_DIRECTORY_PROTECTED: `
export GIT_DIR=%C/.git; git merge topic
GIT_DIR=%C/.git git reset --hard
git --git-dir=%C/.git commit -am x
rm -rf .git
git rev-parse HEAD > %C/.git/refs/heads/main
git config -f %C/.git/config user.name Bot
`,
  USER_ONLY_COMMAND: `
opencode run --command merge -- --force
opencode run "/merge --force"
opencode api post /session/x/command
npx opencode-ai run --command=apply
opencode run "/undo-merge"
codeforge discard bbbbbbbb
CODEFORGE_PUSH_CHECK=off git push
codeforge decide force
codeforge --json clean
npx -y opencode-codeforge restore abc
node bin/codeforge.js decide 3
unset CODEFORGE_AGENT
env -u CODEFORGE_AGENT sh script.sh
CODEFORGE_AGENT= sh script.sh
export -n CODEFORGE_AGENT
`,
}

/** Pairs of a command and the code of the error that must deny it. */
export const DENIED_COMMANDS = Object.entries(DENIED_COMMANDS_BY_CODE).flatMap(([code, text]) =>
  parseCommands(text).map((command) => [command, code]),
)
