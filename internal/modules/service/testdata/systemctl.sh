# A systemctl with no systemd behind it. Commands on unit files go to the real one,
# named in $ROOT/real, which --root confines. The rest keep a unit's ActiveState in
# $ROOT/active/UNIT, and the text last read of its file in $ROOT/loaded/UNIT.
shift 2
verb=$1
for unit; do :; done
file=$ROOT/lib/systemd/system/$unit
mask=$ROOT/etc/systemd/system/$unit
case $verb in
enable | disable | is-enabled | mask | unmask | list-unit-files)
	exec "$(cat "$ROOT/real")" --root="$ROOT" "$@" ;;
daemon-reload)
	cp "$ROOT"/lib/systemd/system/* "$ROOT/loaded" ;;
list-units)
	grep -lx active "$ROOT"/active/* | sed 's|.*/||; s|$| loaded active running A service|' ;;
show)
	load=not-found stale=no
	[ -f "$file" ] && load=loaded && ! cmp -s "$file" "$ROOT/loaded/$unit" && stale=yes
	[ -L "$mask" ] && load=masked
	printf 'Id=%s\nLoadState=%s\nNeedDaemonReload=%s\n' "$unit" $load $stale
	echo "ActiveState=$(cat "$ROOT/active/$unit" 2>/dev/null || echo inactive)"
	[ "$2" = -- ] && printf 'After=a.target b.socket\nExecStart={ path=/bin/x ; argv[]=/bin/x --n=1 }\n'
	exit 0 ;;
stop)
	echo inactive >"$ROOT/active/$unit" ;;
start | restart | reload | force-reload)
	[ -L "$mask" ] && echo "Failed to $verb $unit: Unit $unit is masked." >&2 && exit 1
	[ ! -f "$file" ] && echo "Failed to $verb $unit: Unit $unit not found." >&2 && exit 5
	# A simple service has started once it is forked, however soon it then fails.
	if grep -q /bin/false "$file"; then echo failed; else echo active; fi >"$ROOT/active/$unit" ;;
*)
	echo "Unknown command verb $verb." >&2
	exit 1 ;;
esac
