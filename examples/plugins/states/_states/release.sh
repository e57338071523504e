#!/bin/sh
# A state that points APP/current at APP/releases/VERSION.
set -eu

if [ "$1" = describe ]; then
	cat <<'END'
{"protocol": 1, "wants": ["env"], "functions": {"active": {
  "help": "Make a release the current one.",
  "idempotent": true,
  "args": [
    {"name": "name", "type": "string", "required": true, "help": "the application's folder"},
    {"name": "version", "type": "string", "required": true, "help": "a folder in its releases"}
  ]}}}
END
	exit
fi

fail() {
	echo "$1" >&2
	exit 1
}

# Digits and dots need no escaping, in a path or in the JSON below.
is_version() {
	case $1 in
	*[!0-9.]* | .* | '') return 1 ;;
	esac
}

new=$NATRON_ARG_version
is_version "$new" || fail "$new is no version"
cd -- "$NATRON_ARG_name"
[ -d "releases/$new" ] || fail "there is no release $new in $PWD"
old=$(readlink current || true)
old=${old#releases/}
is_version "$old" || old=

if [ "$old" = "$new" ]; then
	echo "{\"result\": true, \"comment\": \"$new is active\"}"
	exit
fi
[ "$NATRON_TEST" = true ] || ln -sfn "releases/$new" current
echo "{\"result\": true, \"changes\": {\"old\": \"$old\", \"new\": \"$new\"}}"
