# A dnf 4 whose repository is $ROOT/available, oldest first, in the format of rpm.sh.
# It finds itself locked once if there is a file $ROOT/busy.
cd "$ROOT" || exit 1
rm busy 2>/dev/null && echo "metadata already locked by 1" >&2 && exit 200
while case $1 in --*) ;; *) false ;; esac do shift; done
verb=$1
shift

# Prints the lines of a file for a name or a NEVRA, with or without an epoch of 0.
named() {
	awk -F'|' -v s="$1" '{ v = $3; sub(/^0:/, "", v) }
		s == $1 || s == $1 "." $2 || s == $1 "-" v || s == $1 "-" v "." $2' "$2"
}
providing() { awk -F'|' -v s="$1" '$4 == s' available; }
drop() { grep -vF "$1" installed >new; mv new installed; }
put() { drop "$(echo "$1" | cut -d'|' -f1,2)|"; echo "$1" >>installed; }
locked() { grep -q "^${1%%|*}-[0-9]*:" locks; }
upgrades() {
	while IFS='|' read -r name arch version _; do
		locked "$name" || named "$name.$arch" available | tail -n 1 | grep -vF "|$version|"
	done <installed
}

case $verb in
repoquery)
	shift
	for spec; do
		case $spec in --whatprovides=*) providing "${spec#*=}" ;; *) named "$spec" available ;; esac
	done | cut -d'|' -f1-3 | sed G ;;
install | reinstall)
	for spec; do
		line=$({ providing "$spec"; named "$spec" available; cat "$spec" 2>/dev/null; } | tail -n 1)
		[ -z "$line" ] || locked "$line" && echo "Error: Unable to find a match: $spec" >&2 && exit 1
		put "$line"
	done ;;
remove)
	for spec; do drop "$(named "$spec" installed)"; done ;;
upgrade)
	for line in $(upgrades); do put "$line"; done ;;
check-update)
	upgrades | awk -F'|' '{ sub(/^0:/, "", $3); print "\n" $1 "." $2 "\n    " $3 "    base" }' | grep . && exit 100
	exit 0 ;;
versionlock)
	case $1 in
	list) cat locks ;;
	add) named "$2" installed | awk -F'|' '{ print $1 "-" $3 ".*" }' >>locks ;;
	delete) grep -v "^$2-[0-9]*:" locks >new; mv new locks ;;
	esac ;;
*)
	echo "No such command: $verb." >&2
	exit 1 ;;
esac
