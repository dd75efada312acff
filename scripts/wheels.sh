# shellcheck shell=bash
# Sourced by build.sh: builds the wheels, and tests them.

architectures="x86_64 aarch64"

# build_wheel FOLDER [AUDITWHEEL_OPTION...] writes an sdist, and a wheel that holds the libraries that the engine links to.
build_wheel() {
	local dist=$1 stage library
	shift
	stage=$root/build/wheel
	rm -rf "$stage"
	# The wheel is built from the sdist, which proves that the sdist is complete.
	python -m build --no-isolation --outdir "$stage"
	python -m zipfile -e "$stage"/*.whl "$stage/contents"
	for library in libjpeg-turbo liblzma libmpg123 libogg libopus libvorbis libwebp; do
		grep -q "^== $library" "$stage/contents/headrace/THIRD_PARTY_NOTICES.txt" ||
			die "the wheel would bundle $library without its licence, which is not in /usr/share. Reinstall $library with its documentation."
	done
	rm -f "$dist"/headrace-*.{whl,tar.gz}
	auditwheel repair "$@" --wheel-dir "$dist" "$stage"/*.whl
	mv "$stage"/*.tar.gz "$dist"
}

# build_manylinux_wheel ARCH FOLDER
build_manylinux_wheel() (
	use_sysroot "$1"
	build_wheel "$2" --ldpaths "$HEADRACE_SYSROOT/lib:$HEADRACE_SYSROOT/conda/lib"
	# auditwheel gives the oldest tag that the symbols allow, but 2.28 is the oldest glibc that is tested.
	[[ $(echo "$2"/headrace-*.whl) =~ manylinux_2_(17|2[0-8])_$1 ]] || die "the wheel in $2 needs a later glibc than 2.28."
	python -m wheel tags --remove --platform-tag "manylinux_2_28_$1" "$2"/headrace-*.whl
)

# wheel [--arch ARCH | --system] [FOLDER]
wheel() {
	local only='' dist arch
	case ${1:-} in
	--system) only=system && shift ;;
	--arch)
		[[ " $architectures " == *" ${2:-} "* ]] || die "--arch takes one of: $architectures."
		only=$2 && shift 2
		;;
	-*) die "wheel has no option $1. It takes --arch ARCH or --system." ;;
	esac
	dist=$(realpath -m -- "${1:-$root/dist}")
	need_python wheel
	cd "$root"
	if [[ $only == system ]]; then
		need_compilers
		build_wheel "$dist"
	else
		build_manylinux_wheel "${only:-$(uname -m)}" "$dist"
	fi
	# Another machine's wheel has a folder of its own, so that `pip install dist/*.whl` finds only one.
	for arch in $architectures; do
		[[ $only || $arch == "$(uname -m)" ]] || build_manylinux_wheel "$arch" "$dist/$arch"
	done
	ls -lhR "$dist"
}

# need_old_python ARCH makes two scripts: `run`, which runs a program on glibc 2.28, and `python`, which has NumPy.
need_old_python() (
	local arch=$1 folder sysroot glibc start
	folder=$cache/$sysroot_name/python-$arch sysroot=$(sysroot_of "$arch")
	glibc=$sysroot/conda/$arch-conda-linux-gnu/sysroot
	[[ $arch == "$(uname -m)" ]] || command -v "qemu-$arch" >/dev/null || install_system_packages qemu-user
	[[ ! -x $folder/python ]] || return 0
	need_sysroot "$arch"
	rm -rf "$folder"
	CONDA_SUBDIR=$(conda_platform "$arch") CONDA_OVERRIDE_GLIBC=2.28 install_from_conda_forge "$folder" python=3.12 libstdcxx
	python -m pip install --quiet --no-compile --only-binary :all: --platform "manylinux_2_28_$arch" --python-version 3.12 \
		--target "$folder/lib/python3.12/site-packages" numpy
	start="\"$(echo "$glibc"/lib64/ld-linux-*)\" --library-path \"$glibc/lib64:\$LIBRARIES\""
	[[ $arch == "$(uname -m)" ]] || start="qemu-$arch $start"
	printf '#!/bin/sh\nexec %s "$@"\n' "$start" >"$folder/run"
	printf '#!/bin/sh\nLIBRARIES="%s/lib:$LIBRARIES" exec "%s/run" "%s/bin/python3.12" "$@"\n' "$folder"{,,} >"$folder/python"
	chmod +x "$folder/run" "$folder/python"
)

# need_arm64 tells the tests where the tools above are.
need_arm64() {
	need_python test wheel
	need_sysroot aarch64
	need_old_python aarch64
	export HEADRACE_TEST_SYSROOTS=$cache/$sysroot_name
}

test_wheel() { run_pytest tests/installed/test_wheel.py; }

# The engine builds for arm64 on glibc 2.28, and gives the same bytes there.
test_neon() {
	need_arm64
	(use_sysroot aarch64 && build_libraries --strip "$root/build/aarch64")
	run_pytest tests/installed/test_neon.py
}

arm64_packages=(./arrowio/{column,mem,formats/{csv,jsonl}} ./core/{random,expr/vector} ./core/media/...)

test_arm64() {
	need_arm64
	(
		use_sysroot aarch64
		LIBRARIES=$HEADRACE_SYSROOT/lib:$HEADRACE_SYSROOT/conda/lib \
			go test -trimpath -vet=off -timeout 60m -exec "$HEADRACE_TEST_SYSROOTS/python-aarch64/run" "${arm64_packages[@]}"
	)
	run_pytest tests/installed/test_manylinux.py -k aarch64
}

test_manylinux() {
	need_python test wheel
	need_old_python x86_64
	HEADRACE_TEST_SYSROOTS=$cache/$sysroot_name run_pytest tests/installed/test_manylinux.py -k x86_64
}
