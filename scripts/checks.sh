# shellcheck shell=bash
# Sourced by build.sh: the tests and the linters.

golangci_version=v2.15.0
libjpeg3_version=3.2.0

test_go() {
	need_compilers
	CGO_ENABLED=1 go test -race -trimpath ./...
}

# The image decoder patches libjpeg-turbo, and Debian 12 has only 2.1, so its tests run on 3.x too.
test_libjpeg3() {
	local prefix=$cache/libjpeg-turbo-$libjpeg3_version
	need_compilers
	[[ -e $prefix/lib/libjpeg.so ]] || install_from_conda_forge "$prefix" "libjpeg-turbo=$libjpeg3_version"
	CGO_ENABLED=1 CGO_CFLAGS="-O2 -I$prefix/include" CGO_LDFLAGS="-L$prefix/lib -Wl,-rpath,$prefix/lib" \
		HEADRACE_TEST_LIBJPEG_MAJOR=3 go test -trimpath ./core/media/image/...
}

run_pytest() {
	local folder
	# An installed package beats a plain folder of its name on sys.path, but not another package.
	for folder in tests/torch tests/tensorflow tests/ray; do
		[[ ! -e $folder/__init__.py ]] || die "delete $folder/__init__.py: it hides the real ${folder#*/}."
	done
	build_libraries
	need_python test
	need_models
	python -m pytest "$@"
}

# PyTorch and TensorFlow can crash each other in one process, so pytest runs once for each.
test_python() {
	need_object_stores
	need_mpi
	# The examples train in processes of their own, whose thread pools would spin against each other.
	OMP_NUM_THREADS=1 run_pytest tests --numprocesses logical --maxprocesses 4 --dist worksteal
}
test_torch() {
	need_espeak
	run_pytest tests/torch
}
test_tensorflow() { run_pytest tests/tensorflow; }
test_ray() { run_pytest tests/ray; }
test_soak() { run_pytest tests/soak --capture=no -o faulthandler_timeout=0; }

# A broken link or anchor fails the build, and so does a page that mkdocs.yml does not list.
build_docs() {
	need_python docs
	cd "$root"
	NO_MKDOCS_2_WARNING=1 mkdocs "${@:-build}"
}

test_docs() {
	build_docs
	run_pytest tests/manual
}

lint_go() {
	local tools=$cache/golangci-lint-$golangci_version unformatted
	need_compilers
	unformatted=$(gofmt -l .)
	[[ -z $unformatted ]] || die "run gofmt -w on:"$'\n'"$unformatted"
	if [[ ! -x $tools/golangci-lint ]]; then
		say "Building golangci-lint $golangci_version"
		GOBIN=$tools go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$golangci_version"
	fi
	"$tools/golangci-lint" run
}

lint_python() {
	need_python lint
	ruff check
	ruff format --check
	mypy --strict --cache-dir "$cache/mypy"
}

# run_parts KIND "USUAL PARTS" "SLOW PARTS" [PART...] calls KIND_PART for each part asked for, or
# for the usual ones.
run_parts() {
	local kind=$1 usual=$2 all=$2${3:+ $3} part
	shift 3
	cd "$root"
	for part in ${*:-$usual}; do
		[[ " $all " == *" $part "* ]] || die "\"$kind\" has no part \"$part\". Choose from: $all."
		say "$kind $part"
		"${kind}_$part"
	done
}

engine_parts="go libjpeg3 c sanitizers python"
framework_parts="torch tensorflow ray docs install wheel"

# The frameworks' tests leave cores idle, so they run beside the engine's, and their output comes last.
run_usual_tests() {
	local log=$root/build/framework-tests.log beside status=0
	# Both need these, and must not install them at once.
	need_cpp_tools
	need_mpi
	need_python test examples wheel docs
	build_libraries

	set -m # A process group of its own can be ended whole, and does not ignore SIGINT.
	run_parts test "$framework_parts" "" </dev/null >"$log" 2>&1 &
	beside=$!
	set +m
	# shellcheck disable=SC2064
	trap "kill -- -$beside 2>/dev/null" EXIT
	run_parts test "$engine_parts" ""
	say "Waiting for: $framework_parts"
	wait "$beside" || status=$?
	trap - EXIT
	cat "$log"
	return "$status"
}

run_tests() {
	unset PYTHONDONTWRITEBYTECODE # Or each of hundreds of processes compiles the package.
	# Cloud clients, TensorFlow's included, otherwise look for a metadata server.
	export NO_GCE_CHECK=true AWS_EC2_METADATA_DISABLED=true HF_HUB_OFFLINE=1 HF_HUB_DISABLE_TELEMETRY=1
	export JAX_PLATFORMS=cpu RAY_USAGE_STATS_ENABLED=0
	# These are not URLs, so a test that names a bucket without starting a server fails at once.
	export AWS_ENDPOINT_URL=none STORAGE_EMULATOR_HOST=none://
	if (($# == 0)); then
		run_usual_tests
	else
		run_parts test "$engine_parts $framework_parts" "arm64 libtorch manylinux neon soak" "$@"
	fi
}

run_linters() { run_parts lint "go python" "" "$@"; }

# run_fuzzers [SECONDS [PATTERN]]. The pattern is matched against lines such as "arrowio/formats/csv FuzzTable".
# Go keeps a failing input in the package's testdata, where it becomes a test.
run_fuzzers() {
	local package target failed=()
	need_compilers
	cd "$root"
	while read -r package target; do
		say "fuzz $package $target"
		go test -trimpath "./$package" -run '^$' -fuzz "^$target\$" -fuzztime "${1:-120}s" -fuzzminimizetime 10x </dev/null |
			tail -n 30 || failed+=("$package $target")
	done < <(grep -r --include='*_test.go' -o '^func Fuzz\w*' arrowio core | sed 's|/[^/]*:func||' | sort | grep -E -- "${2:-}")
	((${#failed[@]} == 0)) || die "these failed: ${failed[*]}"
}
