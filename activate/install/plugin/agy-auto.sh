#!/bin/sh
# Written by `agy-auto install`, and removed by `agy-auto uninstall`.
store=@STORE@

# A broken or swapped build cannot check or replace itself, so a second copy does.
case ${1-} in
doctor | run | install | rollback | uninstall | bundle)
	[ -x "$store/spare/agy-auto" ] && exec "$store/spare/agy-auto" "$@"
	;;
esac
exec "$store/current/agy-auto" "$@"
