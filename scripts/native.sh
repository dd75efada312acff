# shellcheck shell=bash
# Sourced by build.sh: the tests and demos of what C and C++ programs use, and the test of the wheel.

CXX=${CXX:-c++}

need_cpp_tools() {
	local missing=()
	need_compilers
	command -v "${CXX%% *}" >/dev/null || missing+=(g++)
	command -v cmake >/dev/null || missing+=(cmake)
	command -v make >/dev/null || missing+=(make)
	command -v pkg-config >/dev/null || missing+=(pkg-config)
	((${#missing[@]} == 0)) || install_system_packages "${missing[@]}"
}

# run_c_tests FOLDER [COMPILER_FLAG...] runs tests/c against the library in FOLDER.
run_c_tests() {
	local source program compiler
	need_cpp_tools
	mkdir -p build/tests
	for source in tests/c/*.c tests/c/*.cpp; do
		program=build/tests/$(basename "${source%.*}") compiler="$CC -std=gnu11"
		[[ $source == *.c ]] || compiler="$CXX -std=c++17 -Wpedantic -Wshadow"
		$compiler "${@:2}" -Wall -Wextra -Werror -pthread -Iinclude -o "$program" "$source" \
			-L"$1" -lheadrace -lm -Wl,-rpath,"$1"
		timeout 300 "$program" || die "$source failed with status $?."
		echo "ok  $source"
	done
}

test_c() {
	build_libraries
	run_c_tests "$root/python/headrace"
}

# The same tests, with the library too under AddressSanitizer and Go's strictest checks of pointers.
test_sanitizers() {
	local library=$root/build/lib-sanitized flags=(-g "-fsanitize=address,undefined" -fno-sanitize-recover=all)
	(GOEXPERIMENT=cgocheck2 link_engine "$library" "" "" -asan)
	run_c_tests "$library" "${flags[@]}"

	# Those tests decode no images, and the trainer does.
	need_python examples
	python examples/shards.py build/tests/digits
	$CXX -std=c++17 "${flags[@]}" -Iinclude -o build/tests/train examples/native/train.cpp \
		-L"$library" -lheadrace -Wl,-rpath,"$library"
	build/tests/train build/tests/digits 1
}

test_install() {
	need_cpp_tools
	run_pytest tests/installed/test_install.py
}

test_libtorch() {
	need_cpp_tools
	run_pytest tests/installed/test_libtorch.py
}

# native_demo c|cpp|libtorch [EPOCHS]
native_demo() {
	local work=$root/build/demo torch=
	need_cpp_tools
	need_python examples
	if [[ $1 == libtorch ]]; then
		need_python torch
		torch=$(python -c 'import torch; print(torch.__path__[0])')
	fi
	install_library "$work/prefix"
	cmake -S "$root/examples/native" -B "$work/$1" -DCMAKE_BUILD_TYPE=Release \
		-DCMAKE_PREFIX_PATH="$work/prefix" -DTORCH_FOLDER="$torch"
	cmake --build "$work/$1" --target "train_$1"
	python "$root/examples/shards.py" "$work/digits"
	exec "$work/$1/train_$1" "$work/digits" "${@:2}"
}
