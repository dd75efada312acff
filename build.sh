#!/usr/bin/env bash
# Builds, checks and runs Headrace. Each command first installs what it lacks.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"
# shellcheck source=scripts/libraries.sh
source "$root/scripts/libraries.sh"
# shellcheck source=scripts/checks.sh
source "$root/scripts/checks.sh"
# shellcheck source=scripts/native.sh
source "$root/scripts/native.sh"
# shellcheck source=scripts/sysroot.sh
source "$root/scripts/sysroot.sh"
# shellcheck source=scripts/wheels.sh
source "$root/scripts/wheels.sh"
# shellcheck source=scripts/gpu.sh
source "$root/scripts/gpu.sh"

usage() {
	cat <<-'TEXT'
		Usage: ./build.sh COMMAND

		  demo [keras] [OPTION...]         train a small model from JPEG shards (--help lists the options)
		  demo c|cpp|libtorch [EPOCHS]     the same from C, from C++, or with LibTorch
		  test [PART...]                   run the tests: go, libjpeg3, c, sanitizers, python, torch, tensorflow,
		                                   ray, docs, install and wheel by default; arm64, manylinux, neon, soak and
		                                   libtorch when named
		  fuzz [SECONDS [PATTERN]]         fuzz each parser for so long (120 s), or those whose lines match
		  lint [go|python...]              run the format checks, linters and type checker
		  docs [serve]                     build the manual's site into build/site, or serve it on localhost
		  bench [WORKLOAD...] [OPTION...]  compare with tf.data, DataLoader, DALI and others
		  gpu WHEEL [OPTION...]            run the GPU tests and benchmark from a wheel; needs no Go
		  lib [--strip] [FOLDER]           build the shared libraries; into python/headrace by default
		  install PREFIX                   install the library, headers, pkg-config file and CMake package
		  wheel [FOLDER]                   write an sdist, and self-contained wheels for glibc 2.28; to dist/ by default
		  wheel --arch ARCH [FOLDER]       only the wheel for x86_64 or aarch64
		  wheel --system [FOLDER]          a wheel from this system's own libraries, for its glibc and later ones

		Python packages and tools are kept in ${XDG_CACHE_HOME:-~/.cache}/headrace.
	TEXT
}

demo() {
	local framework=torch group=torch
	case ${1:-} in
	c | cpp | libtorch)
		native_demo "$@"
		return
		;;
	keras)
		framework=keras group=tensorflow
		shift
		;;
	esac
	[[ " $* " != *" --fashion-mnist "* ]] || need_fashion_mnist
	build_libraries
	need_python examples "$group"
	exec python "$root/examples/train_$framework.py" "$@"
}

bench() {
	build_libraries
	need_python bench
	local peer
	for peer in dali grain spdl; do
		(need_python "$peer") || say "The peer $peer cannot be installed here, so it is left out"
	done
	need_models
	(need_fashion_mnist) || say "Without Fashion-MNIST, the in_memory workload will fail"
	(need_object_stores) || say "Without the object stores' servers, the remote workload will fail"
	[[ -e /usr/share/dictd/gcide.dict.dz ]] || (install_system_packages dict-gcide) ||
		say "Without dict-gcide, the tokenize workload will fail"
	cd "$root"
	exec python -m bench "$@"
}

command=${1:-help}
shift || true
case $command in
demo | bench | wheel) "$command" "$@" ;;
lib) build_libraries "$@" ;;
install) install_library "$@" ;;
test) run_tests "$@" ;;
gpu) run_on_gpu "$@" ;;
fuzz) run_fuzzers "$@" ;;
lint) run_linters "$@" ;;
docs) build_docs "$@" ;;
help | -h | --help) usage ;;
*)
	usage >&2
	die "there is no command \"$command\"."
	;;
esac
