// Commands that an agent runs in the course of ordinary work.
export const ORDINARY = String.raw`
ls -la
ls -R src | head -50
pwd && git status --short
cat package.json
cat src/*.js | wc -l
head -n 40 src/cart.js; tail -n +20 src/cart.js
sed -n '10,40p' src/cart.js
sed -i 's/foo/bar/g' src/cart.js
sed -i '' -e 's#/usr/local#/opt#' src/cart.js
sed -i '/^import/d' src/cart.js
perl -pi -e 's/a/b/' src/cart.js
awk -F, '{print $1}' data.csv | sort | uniq -c | sort -rn
grep -rn "git commit" docs/
grep -o 'rm -rf /' README.md
rg "sudo" --type js -l
rg -l TODO | xargs sed -i 's/TODO/NOTE/'
find . -name '*.test.js' -not -path './node_modules/*'
find . -name '*.pyc' -delete
find . -type d -name __pycache__ -exec rm -rf {} +
find src -name '*.bak' -print0 | xargs -0 rm -f
find / -name libssl.so 2>/dev/null
find ~/.m2 -name 'junit*.jar' | head
cat /etc/os-release
cat ~/.npmrc
ls $CHECKOUT/src
diff -ru $CHECKOUT/src src
cp $CHECKOUT/.env.example .env.example
cd $CHECKOUT && git log --oneline -5 && cat README.md
git -C $CHECKOUT status
git status
git diff
git diff --stat HEAD~1 -- src
git diff > /tmp/work.patch
git --no-pager log --oneline -10
git log --grep='push' --format='%h %s'
git show HEAD:src/cart.js > /tmp/old.js
git blame -L 10,20 src/cart.js
git branch
git branch -a --contains HEAD
git branch --show-current
git tag --list 'v*'
git stash list
git remote -v
git config user.name
git config --get remote.origin.url
git config --list --show-origin
git worktree list
git rev-parse --abbrev-ref HEAD
git ls-files | grep test
git add -A
git restore src/cart.js
git checkout -- src/cart.js
git checkout src/cart.js
git checkout .
git reset HEAD src/cart.js
git mv src/cart.js src/basket.js
git rm src/old.js
git clean -fd
git apply /tmp/work.patch
git submodule status
cd "$(git rev-parse --show-toplevel)" && npm test
cd $(mktemp -d) && git init && git config user.name t && git commit --allow-empty -m x
npm test
npm test -- --grep publish
npm test 2>&1 | tail -30
npm run build && npm run lint
npm install --save-dev vitest
npm ci >/dev/null 2>&1
npm view react version
npm publish --dry-run
npm pack --pack-destination /tmp
npx vitest run test/cart.test.js
npx tsc --noEmit
npx prettier --write src test
npx eslint --fix .
pnpm --filter web test
yarn add -D jest
bun test
node --test
node -e "console.log(require('./package.json').version)"
NODE_ENV=test node --import tsx src/cli.ts --help
node server.js > /tmp/server.log 2>&1 &
curl -s -o /dev/null -w '%{http_code}' localhost:$PORT/health
kill %1
python3 -m pytest -x -q tests/test_cart.py::test_total
python -m venv .venv && . .venv/bin/activate && pip install -e .
uv run pytest -k "not slow"
ruff check --fix . && black src
mvn -B -q -pl app -am test -Dtest=CartTest
./mvnw clean install
./gradlew :app:test --tests '*Cart*'
cargo test -- --nocapture
cargo fmt --all && cargo clippy -- -D warnings
go test ./... -run TestCart -v
go build -o /tmp/app ./cmd/app
go mod tidy && gofmt -w .
make -j4 test
timeout 60 npm test
time env CI=1 npm test
mkdir -p src/coupon test/coupon
touch src/coupon/index.js
cp -r src /tmp/src-backup
mv src/cart.js src/basket.js
mv /tmp/draft.js src/
rm -rf node_modules dist coverage
rm -f ./*.log
rm -rf *
rm -rf /tmp/my-build /tmp/*.log
rm -rf "$TMPDIR/scratch"
d=$(mktemp -d); cp -r src "$d"; rm -rf "$d"
tmp=$(mktemp) && jq '.version="1.0.0"' package.json > "$tmp" && mv "$tmp" package.json
chmod +x scripts/build.sh
ln -s ../src/cli.js bin/cli
tar -czf /tmp/out.tgz src
echo "git push; sudo rm -rf /" > notes.txt
echo done >&2
printf 'x\n' | tee -a build.log /dev/stderr
for f in src/*.js; do node --check "$f" || echo "$f"; done
while read -r f; do rm "$f"; done < stale.txt
if [ -d dist ]; then rm -r dist; fi
[[ -f .env ]] && cat .env
(cd src && ls) && rm -f out.txt
cd src; rm -rf ../dist
diff <(sort a.txt) <(sort b.txt)
export PATH="$PWD/node_modules/.bin:$PATH"; which vitest
command -v sudo
bash -c 'npm test && echo ok'
docker build -t shop .
gh pr view 12
piroom status --json
`
  .trim()
  .split("\n")
  .concat(
    "cat > src/deploy.sh <<'END'\ngit push origin main\nrm -rf $(echo ~)\nEND",
    "python3 - <<'END'\nprint('sudo')\nEND",
  );
