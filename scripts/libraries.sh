# shellcheck shell=bash
# Sourced by build.sh: builds the shared libraries, and installs the engine for C and C++.

# A running process may have the old file mapped, so it is replaced by a rename, never rewritten.
publish() {
	local built=$1 target=$2/${1##*/}
	cmp -s "$built" "$target" && return
	cp "$built" "$target.$$.tmp"
	mv -f "$target.$$.tmp" "$target"
}

# link_engine FOLDER GO_LINKER_FLAGS C_LINKER_FLAGS [GO_BUILD_FLAG...] writes FOLDER/libheadrace.so.
# It is called in a subshell, which then holds the folder's lock.
link_engine() {
	local stage=$1 go_flags=$2 c_flags=$3 contract
	shift 3
	# A function that the old glibc lacks would otherwise fail only when the library is loaded there.
	[[ -z ${HEADRACE_SYSROOT:-} ]] || c_flags+=" -Wl,-z,defs"
	need_compilers
	cd "$root"
	mkdir -p "$stage"
	exec 9>"$stage/lock"
	flock 9
	[[ -e $stage/libheadrace.so ]] || say "Building the engine (a first build takes a few minutes)"

	# Go's cache does not watch these files. Their checksum rides on a compiler flag that has no
	# other effect here, so that a change to them rebuilds capi and nothing else.
	contract=$(cat include/headrace.h capi/exports.map | cksum | cut -d' ' -f1)
	CGO_ENABLED=1 go build -buildmode=c-shared -buildvcs=false -trimpath "$@" \
		-gcflags="headrace/capi/exports=-D=$contract" \
		-ldflags="$go_flags -extldflags \"'-Wl,--version-script=$root/capi/exports.map' -Wl,-z,nodelete $c_flags\"" \
		-o "$stage/libheadrace.so" ./capi
}

# build_libraries [--strip] [FOLDER] builds the two libraries that Python loads with ctypes.
build_libraries() (
	local stage=$root/build/lib strip=() target
	if [[ ${1:-} == --strip ]]; then
		stage=$root/build/lib-stripped strip=(-s)
		shift
	fi
	stage+=${HEADRACE_SYSROOT:+-${HEADRACE_SYSROOT##*/}}
	target=$(realpath -m "${1:-$root/python/headrace}")
	# With no soname, a forked child can load a second copy beside the inherited one.
	link_engine "$stage" "${strip[*]}" ""
	$CC -O2 -shared -fPIC "${strip[@]}" -Iinclude -o "$stage/libviews.so" python/headrace/_native/*.c

	mkdir -p "$target"
	publish "$stage/libheadrace.so" "$target"
	publish "$stage/libviews.so" "$target"
)

# The header promises that no later library breaks a program, so this never changes.
soname=libheadrace.so.1

# install_library PREFIX. No file names the prefix, so the whole tree can be moved or packaged.
install_library() (
	local stage=$root/build/lib-installed prefix version template
	[[ $# == 1 && -n $1 && $1 != -* ]] || die "give the folder to install into: ./build.sh install /usr/local"
	prefix=$(realpath -m -- "$1")
	umask 022
	mkdir -p "$prefix"/{include/headrace,lib/pkgconfig,lib/cmake/headrace,share/doc/headrace} ||
		die "cannot write to $prefix. Choose another folder, such as ~/.local."
	link_engine "$stage" -s "-Wl,-soname,$soname"

	install -m 755 "$stage/libheadrace.so" "$stage/$soname"
	publish "$stage/$soname" "$prefix/lib"
	ln -sfn "$soname" "$prefix/lib/libheadrace.so"
	install -m 644 include/headrace.h include/headrace.hpp "$prefix/include"
	install -m 644 include/headrace/*.hpp "$prefix/include/headrace"
	version=$(sed -n 's/^version = "\(.*\)"$/\1/p' pyproject.toml)
	for template in pkgconfig/headrace.pc cmake/headrace/headrace-config{,-version}.cmake; do
		sed "s/@VERSION@/$version/; s/@SONAME@/$soname/" "scripts/install/${template##*/}.in" >"$prefix/lib/$template"
	done
	"${PYTHON:-python3}" scripts/notices.py "$prefix/share/doc/headrace/THIRD_PARTY_NOTICES.txt"
	say "Installed Headrace $version in $prefix"
)
