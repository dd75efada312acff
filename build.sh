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
# shellcheck source=scripts/gpu.sh
source "$root/scripts/gpu.sh"

usage() {
	cat <<-'TEXT'
		Usage: ./build.sh COMMAND

		  demo [keras] [OPTION...]         train a small model from JPEG shards (--help lists the options)
		  test [go|c|python|torch|tensorflow...]
		                                   run the tests; all of them by default
		  lint [go|python...]              run the format checks, linters and type checker
		  bench [WORKLOAD...] [OPTION...]  compare with tf.data, DataLoader and webdataset
		  gpu WHEEL [OPTION...]            run the GPU tests and benchmark from a wheel; needs no Go
		  lib [--strip] [FOLDER]           build the shared libraries; into python/headrace by default
		  wheel                            write a self-contained wheel and an sdist to dist/

		Python packages and tools are kept in ${XDG_CACHE_HOME:-~/.cache}/headrace.
	TEXT
}

demo() {
	local framework=torch group=torch
	if [[ ${1:-} == keras ]]; then
		framework=keras group=tensorflow
		shift
	fi
	[[ " $* " != *" --fashion-mnist "* ]] || need_fashion_mnist
	build_libraries
	need_python examples "$group"
	exec python "$root/examples/train_$framework.py" "$@"
}

bench() {
	build_libraries
	need_python bench
	(need_fashion_mnist) || say "Without Fashion-MNIST, the in_memory workload will fail"
	cd "$root"
	exec python -m bench "$@"
}

wheel() {
	need_compilers
	need_python wheel
	cd "$root"
	rm -rf build/wheel dist
	# The wheel is built from the sdist, which proves that the sdist is complete.
	python -m build --outdir build/wheel
	python -m zipfile -e build/wheel/*.whl build/wheel/contents
	grep -q '^== libjpeg-turbo' build/wheel/contents/headrace/THIRD_PARTY_NOTICES.txt ||
		die "the wheel would bundle libjpeg-turbo without its licence, which is not in /usr/share. Reinstall libjpeg-turbo with its documentation."
	auditwheel repair --wheel-dir dist build/wheel/*.whl
	mv build/wheel/*.tar.gz dist/
	ls -lh dist
}

command=${1:-help}
shift || true
case $command in
demo | bench | wheel) "$command" "$@" ;;
lib) build_libraries "$@" ;;
test) run_tests "$@" ;;
gpu) run_on_gpu "$@" ;;
lint) run_linters "$@" ;;
help | -h | --help) usage ;;
*)
	usage >&2
	die "there is no command \"$command\"."
	;;
esac
