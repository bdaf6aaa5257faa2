#!/usr/bin/env bash
# The steps of action.yml, whose inputs arrive as variables.
set -euo pipefail

bin=$RUNNER_TEMP/agy-conform
: "${POLICY=}" "${MANAGED=}" "${SCENARIOS=}" "${CALLS=}" "${MODEL=}" "${EXPECT=}" "${SHARD=}"
if [[ -z $POLICY$MANAGED ]]; then
	echo "Give the action a policy, a managed policy, or both." >&2
	exit 1
fi
mkdir -p "$REPORTS"

# add_lines TEXT [PREFIX] adds an argument for each line of TEXT.
add_lines() {
	while read -r line; do
		line=${line%$'\r'}
		[[ -z $line ]] || args+=("${2-}$line")
	done <<<"$1"
}

summarise() { [[ ! -f $1 ]] || cat "$1" >>"$GITHUB_STEP_SUMMARY"; }

run_suite() {
	"$bin/agy-auto" policy check ${MANAGED:+"--managed=$MANAGED"} ${POLICY:+-- "$POLICY"} || status=$?
	add_lines "$MANAGED" --managed=
	add_lines "$POLICY" --policy=
	add_lines "$MODEL" --model=
	add_lines "$EXPECT" --expect=
	add_lines "$SHARD" --shard=
	[[ -n $POLICY ]] || args+=(--defaults)
	rm -f "$REPORTS/report.md"
	"$bin/agy-conform" run all "${args[@]}" --classifier "${CLASSIFIER:-scripted}" \
		--json "$REPORTS/report.json" --junit "$REPORTS/report.xml" \
		--markdown "$REPORTS/report.md" --html "$REPORTS/report.html" || status=$?
	summarise "$REPORTS/report.md"
}

# compare FILE NAME [FLAG]... compares a file with its version at the base, and saves the reports as NAME.*.
compare() {
	local commit old=$RUNNER_TEMP/base-$2.toml out=$REPORTS/$2 dir name code=0
	dir=$(dirname -- "$1") name=$(basename -- "$1")
	if ! commit=$(git -C "$dir" rev-parse --quiet --verify --end-of-options "$BASE^{commit}"); then
		git -C "$dir" fetch --quiet --no-tags --end-of-options origin "$BASE"
		commit=FETCH_HEAD
	fi
	# A new policy is compared with an empty one.
	: >"$old"
	if [[ -n $(git -C "$dir" ls-tree "$commit" -- "$name") ]]; then
		git -C "$dir" show "$commit:./$name" >"$old"
	fi
	rm -f "$out.md"
	"$bin/agy-conform" diff "$old" "$1" all "${args[@]}" "${@:3}" --json "$out.json" --markdown "$out.md" --html "$out.html" |
		tee "$out.txt" || code=$?
	summarise "$out.md"
	[[ $code == 0 || $code == 2 && ${ALLOW_LOOSENING-} == true ]] || status=$code
}

status=0
args=(--gate "$bin/agy-auto")
add_lines "$SCENARIOS"
case $1 in
run) run_suite ;;
diff)
	add_lines "$CALLS" --calls=
	[[ -z $POLICY ]] || compare "$POLICY" diff ${MANAGED:+"--managed=$MANAGED"}
	[[ -z $MANAGED ]] || compare "$MANAGED" managed-diff --as-managed ${POLICY:+"--policy=$POLICY"}
	;;
bundle) "$bin/agy-auto" bundle --report "$REPORTS/report.json" ${POLICY:+"--policy=$POLICY"} --output "$REPORTS/agy-auto-bundle.zip" ;;
esac
exit "$status"
