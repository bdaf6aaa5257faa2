#!/bin/sh
# Written by `agy-auto install`, and removed by `agy-auto uninstall`.
store=@STORE@

if [ ! -x "$store/current/agy-conform" ]; then
	echo "agy-conform is out of reach. Inside agy, use the MCP server agy-auto_conform; otherwise install from a terminal." >&2
	exit 1
fi

# The suite looks for the gate beside itself, then on PATH: make that the active build.
PATH=$store/current:$PATH
exec "$store/current/agy-conform" "$@"
