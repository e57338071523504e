#!/usr/bin/env bash
# Fills dist/ for make dist. It needs a git clone, and GNU's tar and coreutils.
# Usage: dist.sh NFPM OS/ARCH...
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
export LC_ALL=C CGO_ENABLED=0

nfpm=$1
shift
stage=dist/stage
prefix=$stage/natron
doc=$prefix/share/doc/natron

# recorded prints what the toolchain wrote into the binary, so that no file's name can disagree with it.
recorded() { go version -m "$prefix/bin/natron" | awk -v key="$1" -v column="$2" '$1 == key {print $column}'; }

# manuals stages all that is the same on every platform.
manuals() {
	go run -trimpath ./packaging/cmd/manuals "$stage" "$version" "$(date -u -d "@$SOURCE_DATE_EPOCH" +%F)"
	gzip -9n "$stage"/*/share/man/man1/*.1
	install -D -m 644 -t "$doc" README.md CONTRIBUTING.md LICENSE
	install -D -m 644 -t "$doc/docs" docs/*.*
	git ls-files -z examples | xargs -0 -I {} install -D -m 644 {} "$doc/{}"
}

# notices prints the licences of what is linked in, which ask to go with a binary.
notices() {
	{
		echo "Go $(go env GOROOT)"
		recorded dep 2 | xargs go list -m -f '{{.Path}} {{.Dir}}'
	} | while read -r name dir; do
		find "$dir/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort | while read -r file; do
			printf '\n==== %s: %s ====\n\n' "$name" "${file##*/}"
			cat "$file"
		done
	done
}

# archive packs a tree to unpack over /usr/local.
archive() {
	local name=natron_${version#v}_$1_$2
	tar -c -C "$stage" --transform "s|^natron|$name|" --sort=name --owner=0 --group=0 --numeric-owner \
		--mtime="@$SOURCE_DATE_EPOCH" natron | gzip -n >"dist/$name.tar.gz"
}

# package makes a .deb and an .rpm. To both, ~ marks a version before a release, and - has another use.
package() {
	local number=${version#v} format
	number=${number/-/\~}
	for format in deb rpm; do
		GOARCH=$2 PACKAGE_VERSION=${number//-/.} "$nfpm" package --config "packaging/$1.yaml" --packager "$format" --target dist/
	done
}

SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
export SOURCE_DATE_EPOCH
rm -rf dist
version=
for platform in "$@"; do
	os=${platform%/*} arch=${platform#*/}
	echo "building for $platform"
	GOOS=$os GOARCH=$arch go build -trimpath -buildvcs=true -ldflags '-s -w' -o "$prefix/bin/natron" ./cmd/natron
	built=$(recorded mod 3)
	if [[ $built != v* ]]; then
		echo "Go recorded no version; run make dist in a git clone of its own" >&2
		exit 1
	elif [[ -z $version ]]; then
		version=$built
		manuals
		package natron-salt-names all
	elif [[ $built != "$version" ]]; then
		echo "the source went from $version to $built during the build" >&2
		exit 1
	fi
	notices >"$doc/THIRD-PARTY-LICENSES"
	find "$doc" -exec touch -d "@$SOURCE_DATE_EPOCH" {} + # nfpm keeps the times of a tree
	rm -rf "${prefix:?}/lib"
	if [[ $os == linux ]]; then
		package natron "$arch"
		install -D -m 644 -t "$prefix/lib/systemd/system" packaging/systemd/*.service
		sed -i 's|=/usr/bin/|=/usr/local/bin/|' "$prefix"/lib/systemd/system/*
	fi
	archive "$os" "$arch"
done
rm -r "$stage"
cd dist
sha256sum natron* >SHA256SUMS
