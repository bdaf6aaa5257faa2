#!/usr/bin/env bash
# Walks a team's whole loop in a new folder, with throw-away homes. It executes none of the agent's calls.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
work=${1:-$(mktemp -d)}
mkdir -p "$work" && work=$(cd "$work" && pwd -P)
bin=$work/agy-conform # where the Action keeps its build

step() { printf '\n== %s\n' "$1"; }

# as DEVELOPER COMMAND... runs a command in that developer's project. The variable stands in
# for /etc/agy-auto/policy.toml, which only root may write.
as() {
	local home=$work/homes/$1
	mkdir -p "$home/Workspace/shop"
	(cd "$home/Workspace/shop" && HOME=$home USER=$1 AGY_AUTO_MANAGED=$work/deployed.toml "${@:2}")
}

# call DEVELOPER GATE TOOL ARGS puts one of the agent's calls to a gate, as agy does, and prints the answer.
call() {
	printf '{"conversationId":"c1","workspacePaths":["%s"],"toolCall":{"name":"%s","args":%s}}' "$work/homes/$1/Workspace/shop" "$3" "$4" |
		as "$1" "$2" hook
}
docs='{"Url":"https://docs.rs/serde"}'
destroy='{"CommandLine":"terraform destroy"}'

# action STEP runs one step of action.yml, with the inputs of workflow.yml.
action() {
	HOME=$work/homes/runner RUNNER_TEMP=$work GITHUB_STEP_SUMMARY=$work/summary.md REPORTS=$work/reports \
		MANAGED=managed.toml SCENARIOS=scenarios CALLS=$work/logs BASE=main "$root/.github/policy-action.sh" "$1"
}
commit() { git add -A && git -c user.name=example -c user.email=example@example.com -c commit.gpgsign=false commit -qm "$1"; }

CGO_ENABLED=0 go build -C "$root" -trimpath -o "$bin/" ./cmd/agy-auto ./cmd/agy-conform
mkdir -p "$work/policy" "$work/logs" "$work/homes/runner" && cd "$work/policy"
git init -qb main && cp "$here/managed.toml" . && commit "Add the team's policy"
cp managed.toml "$work/deployed.toml"

step "1. The gate stops some calls of two developers' agents, and logs them"
for developer in dev1 dev2; do
	call $developer "$bin/agy-auto" read_url_content "$docs"
	call $developer "$bin/agy-auto" run_command "$destroy"
	cp "$work/homes/$developer/.local/state/agy-auto/audit.jsonl" "$work/logs/$developer.jsonl"
done

step "2. The logs suggest a line, with a scenario for it"
"$bin/agy-conform" suggest --gate "$bin/agy-auto" --managed managed.toml --as-managed --out scenarios "$work/logs"

step "3. A pull request adds the line"
git switch -qc allow-docs
awk '{ print } /"pkg.go.dev",/ { print "  \"docs.rs\"," }' "$here/managed.toml" >managed.toml
commit "Allow docs.rs"
git --no-pager diff main -- managed.toml

step "4. The Action lists the loosening and fails, until a reviewer accepts it"
action diff || echo "The job fails with $?."
ALLOW_LOOSENING=true action diff >/dev/null

step "5. The Action runs the suite and the new scenario, and packs the build"
action run
action bundle

step "6. The new policy is deployed, and a developer installs the bundle"
cp managed.toml "$work/deployed.toml"
as dev1 "$bin/agy-auto" install --bundle "$work/reports/agy-auto-bundle.zip" --agy-version 1.5.17
installed=$work/homes/dev1/.local/bin/agy-auto
call dev1 "$installed" read_url_content "$docs"

step "7. The developer's override fails"
cp "$here/override.toml" "$work/homes/dev1/.gemini/config/agy-auto/policy.toml"
as dev1 "$installed" policy check || echo "The check fails with $?."
call dev1 "$installed" run_command "$destroy"
call dev1 "$installed" read_url_content '{"Url":"https://paste.example.com/"}'

printf '\nThe reports are in %s.\n' "$work/reports"
