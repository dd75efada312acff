# shellcheck shell=bash
# Sourced by build.sh: a compiler and libraries that need only glibc 2.28, for each architecture that has a wheel.

# Change the last number with anything below, so that the folders are made again.
sysroot_name=manylinux_2_28-1
conda_libraries=(libjpeg-turbo=3.2.0 libwebp-base=1.6.0 liblzma-devel=5.8.3)

# Each line has a library's name, its Debian source package, and the options for its configure script.
source_libraries='libogg|libogg|
libvorbis|libvorbis|--disable-oggtest
libopus|opus|--disable-doc --disable-extra-programs
libmpg123|mpg123|--with-audio=dummy --enable-modules=no'

sysroot_of() { echo "$cache/$sysroot_name/$1"; }

conda_platform() { [[ $1 == x86_64 ]] && echo linux-64 || echo "linux-$1"; }

# write_compiler ARCH FOLDER. Debian's compilers look in their own glibc before a sysroot, unless told each path.
write_compiler() {
	local gcc=$1-linux-gnu-gcc glibc=$2/conda/$1-conda-linux-gnu/sysroot
	cat >"$2/cc" <<-SCRIPT
		#!/bin/sh
		exec $gcc --sysroot="$glibc" -nostdinc -isystem "$("$gcc" -print-file-name=include)" \\
			-isystem "$2/include" -isystem "$2/conda/include" -isystem "$glibc/usr/include" \\
			-B"$glibc/usr/lib64" -L"$glibc/lib64" -L"$glibc/usr/lib64" -L"$2/lib" -L"$2/conda/lib" \\
			-Wl,-rpath-link,"$glibc/lib64:$2/lib:$2/conda/lib" -Wl,-z,max-page-size=65536 "\$@"
	SCRIPT
	chmod +x "$2/cc"
}

# fetch_sources FOLDER unpacks the system's own releases, with their security patches. It leaves apt's settings alone.
fetch_sources() (
	local package apt=(apt-get -qq -o "Dir::Etc::SourceList=$1/sources.list" -o Dir::Etc::SourceParts=-
		-o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1" -o APT::Sandbox::User=root)
	[[ ! -e $1/done ]] || return 0
	command -v apt-get >/dev/null || die "the wheels are built on Debian or Ubuntu. Elsewhere, use: ./build.sh wheel --system"
	command -v dpkg-source >/dev/null || install_system_packages dpkg-dev
	rm -rf "$1"
	mkdir -p "$1/lists/partial"
	cd "$1"
	[[ -n $(apt-get indextargets) ]] || install_system_packages dpkg-dev # That fetches apt's lists.
	# shellcheck disable=SC2016 # These are apt's fields.
	apt-get indextargets --format '$(ORIGIN) deb-src $(REPO_URI) $(RELEASE) main' |
		sed -nE 's/^(Debian|Ubuntu) //p' | sort -u >sources.list
	"${apt[@]}" update >&2
	for package in $(cut -d'|' -f2 <<<"$source_libraries"); do
		"${apt[@]}" source --only-source --download-only "$package" >&2
		dpkg-source --no-check --extract "$package"_*.dsc "$package" >/dev/null
	done
	touch "done"
)

# build_from_source ARCH FOLDER NAME PACKAGE [OPTION...] builds and installs only the library itself.
build_from_source() (
	local arch=$1 folder=$2 name=$3 source=$cache/$sysroot_name/sources/$4 targets=(install)
	shift 4
	say "Building $name for $arch"
	mkdir -p "$folder/build/$name" "$folder/licences/$name"
	cd "$folder/build/$name"
	[[ $name != libmpg123 ]] || targets=(install-libLTLIBRARIES install-nodist_includeHEADERS install-includeHEADERS
		lib_LTLIBRARIES=src/libmpg123/libmpg123.la)
	# Fused multiply-adds would make arm64's samples differ from x86-64's. A patch must not start autotools.
	{ "$source/configure" --host="$arch-linux-gnu" --prefix="$folder" --libdir="$folder/lib" --disable-static \
		--disable-dependency-tracking CC="$folder/cc" CFLAGS="-O2 -ffp-contract=off" LDFLAGS=-s "$@" &&
		make -j"$(nproc)" ACLOCAL=: AUTOCONF=: AUTOHEADER=: AUTOMAKE=: "${targets[@]}"; } >log 2>&1 ||
		die "$name did not build. See $PWD/log."
	cp "$source/COPYING" "$folder/licences/$name"
	sed -E '1!d; s/^(.*\)).*/Built from the source package \1./' "$source/debian/changelog" >"$folder/licences/$name/SOURCE"
)

# copy_conda_licences FOLDER. Conda leaves a package's licences where it unpacked it.
copy_conda_licences() {
	local package unpacked
	for package in libjpeg-turbo libwebp-base liblzma; do
		unpacked=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$1/conda/conda-meta/$package"-[0-9]*.json)
		mkdir -p "$1/licences/${package%-base}"
		find "$unpacked/info/licenses" -type f -exec cp -t "$1/licences/${package%-base}" {} +
	done
	cp "$1/conda/share/doc/libjpeg-turbo/README.ijg" "$1/licences/libjpeg-turbo"
}

# need_sysroot ARCH makes a folder with the compiler `cc`, the libraries in `lib` and `conda/lib`, and `licences`.
need_sysroot() (
	local arch=$1 folder platform name package options
	folder=$(sysroot_of "$arch") platform=$(conda_platform "$arch")
	command -v "$arch-linux-gnu-gcc" >/dev/null || install_system_packages "gcc-${arch/_/-}-linux-gnu"
	[[ ! -e $folder/done ]] || return 0
	command -v make >/dev/null || install_system_packages make
	mkdir -p "$folder"
	exec 9>"$folder.lock"
	flock 9
	[[ ! -e $folder/done ]] || return 0
	rm -rf "${folder:?}"/*
	CONDA_SUBDIR=$platform CONDA_OVERRIDE_GLIBC=2.28 \
		install_from_conda_forge "$folder/conda" "sysroot_$platform=2.28" "${conda_libraries[@]}"
	copy_conda_licences "$folder"
	write_compiler "$arch" "$folder"
	(
		flock 8
		fetch_sources "$cache/$sysroot_name/sources"
	) 8>"$cache/$sysroot_name/sources.lock"
	while IFS='|' read -r name package options; do
		# shellcheck disable=SC2086 # The options are a list of words.
		build_from_source "$arch" "$folder" "$name" "$package" $options </dev/null
	done <<<"$source_libraries"
	rm -rf "$folder/build"
	touch "$folder/done"
)

# use_sysroot ARCH points Go, the C compiler and the wheel's build hook at that folder. Call it in a subshell.
use_sysroot() {
	need_sysroot "$1"
	HEADRACE_SYSROOT=$(sysroot_of "$1")
	GOARCH=$([[ $1 == x86_64 ]] && echo amd64 || echo arm64)
	export HEADRACE_SYSROOT GOARCH CC=$HEADRACE_SYSROOT/cc CGO_ENABLED=1
	unset CGO_CFLAGS CGO_LDFLAGS GOAMD64 GOARM64 # They would tie the wheel to this machine.
	need_compilers
}
