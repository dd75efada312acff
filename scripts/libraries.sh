# shellcheck shell=bash
# Sourced by build.sh: builds the two shared libraries that Python loads with ctypes.

# A running process may have the old file mapped, so it is replaced by a rename, never rewritten.
publish() {
	local built=$1 target=$2/${1##*/}
	cmp -s "$built" "$target" && return
	cp "$built" "$target.$$.tmp"
	mv -f "$target.$$.tmp" "$target"
}

# build_libraries [--strip] [FOLDER]
build_libraries() (
	local stage=$root/build/lib strip=() target contract
	if [[ ${1:-} == --strip ]]; then
		stage=$root/build/lib-stripped strip=(-s)
		shift
	fi
	target=$(realpath -m "${1:-$root/python/headrace}")
	need_compilers
	cd "$root"
	mkdir -p "$stage" "$target"
	exec 9>"$stage/lock"
	flock 9
	[[ -e $stage/libheadrace.so ]] || say "Building the engine (a first build takes a few minutes)"

	# Go's cache does not watch these files. Their checksum rides on a compiler flag that has no
	# other effect here, so that a change to them rebuilds capi and nothing else.
	contract=$(cat include/*.h capi/exports.map | cksum | cut -d' ' -f1)
	# With no soname, a forked child can load a second copy beside the inherited one.
	CGO_ENABLED=1 go build -buildmode=c-shared -buildvcs=false -trimpath \
		-gcflags="headrace/capi/exports=-D=$contract" \
		-ldflags="${strip[*]} -extldflags \"'-Wl,--version-script=$root/capi/exports.map' -Wl,-z,nodelete\"" \
		-o "$stage/libheadrace.so" ./capi
	$CC -O2 -shared -fPIC "${strip[@]}" -Iinclude -o "$stage/libviews.so" python/headrace/_views.c

	publish "$stage/libheadrace.so" "$target"
	publish "$stage/libviews.so" "$target"
)
