# shellcheck shell=bash
# Sourced by build.sh: installs system packages and the Python environment on demand.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/headrace
venv=$cache/venv
CC=${CC:-cc}

say() { printf '==> %s\n' "$*" >&2; }

die() {
	printf 'build.sh: %s\n' "$*" >&2
	exit 1
}

# Never asks for a password: under pip or CI nobody would see the prompt.
install_system_packages() {
	local as_root=(env DEBIAN_FRONTEND=noninteractive)
	command -v apt-get >/dev/null ||
		die "install your system's equivalent of these Debian packages, then try again: $*"
	if ((EUID != 0)); then
		sudo -n true 2>/dev/null ||
			die "a system package is missing. Run this, then try again:"$'\n\n'"    sudo apt-get update && sudo apt-get install -y $*"$'\n'
		as_root=(sudo -n "${as_root[@]}")
	fi
	say "Installing $*"
	# One unreachable third-party repository fails the update, yet leaves the install possible.
	"${as_root[@]}" apt-get update -qq >&2 || true
	"${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@" >&2
}

# Each line has a library's name, its Debian package, its flag for the linker, its header, and a statement that needs it.
# Plain libjpeg has libjpeg-turbo's header but cannot crop, and libjpeg-turbo has faults in skipping rows before 2.0.
system_libraries='libjpeg-turbo 2.0 or later|libjpeg-dev|-ljpeg|jpeglib.h|_Static_assert(LIBJPEG_TURBO_VERSION_NUMBER >= 2000000, ""); jpeg_crop_scanline(0, 0, 0)
libwebp|libwebp-dev|-lwebp|webp/decode.h|WebPDecode(0, 0, 0)
liblzma|liblzma-dev|-llzma|lzma.h|lzma_end(0)
libmpg123 1.26 or later|libmpg123-dev|-lmpg123|mpg123.h|mpg123_param(0, MPG123_FLAGS, MPG123_NO_READAHEAD, 0)
libvorbis|libvorbis-dev|-lvorbis|vorbis/codec.h|vorbis_info_init(0)
libopus|libopus-dev|-lopus|opus/opus_multistream.h|opus_multistream_decoder_get_size(1, 0)'

# missing_libraries prints the name and the package of each library that a program cannot be linked against.
missing_libraries() {
	local name package flag header statement
	while IFS='|' read -r name package flag header statement; do
		# shellcheck disable=SC2086 # CC and the flags are lists of words.
		printf '#include <stdio.h>\n#include <%s>\nint main(void) { %s; }\n' "$header" "$statement" |
			$CC ${CGO_CFLAGS:-} -x c - -o /dev/null ${CGO_LDFLAGS:-} "$flag" 2>/dev/null || echo "$name|$package"
	done <<<"$system_libraries"
}

need_compilers() {
	local missing
	command -v go >/dev/null || die "Go is not on PATH. Install it from https://go.dev/dl/."
	# On arm64, Go would fuse products with sums, which rounds otherwise than on x86-64.
	if [[ $(go env GOARCH) == arm64 && ${GOFLAGS:-} != *fmahash* ]]; then
		GOFLAGS="$(go env GOFLAGS) -gcflags=all=-d=fmahash=qn" && export GOFLAGS
	fi
	command -v "${CC%% *}" >/dev/null || install_system_packages gcc libc6-dev
	mapfile -t missing < <(missing_libraries)
	((${#missing[@]})) || return 0
	install_system_packages "${missing[@]#*|}"
	mapfile -t missing < <(missing_libraries)
	((${#missing[@]} == 0)) ||
		die "$CC cannot link against ${missing[0]%|*}. Point CGO_CFLAGS and CGO_LDFLAGS at its headers and library."
}

need_fashion_mnist() {
	[[ -d /usr/share/datasets/fashion-mnist ]] || install_system_packages dataset-fashion-mnist
}

# The tests of launchers are skipped on a system that does not have Debian's names for them.
need_mpi() {
	command -v apt-get >/dev/null || return 0
	[[ -x /usr/bin/mpirun.mpich && -x /usr/bin/mpirun.openmpi ]] || install_system_packages mpich openmpi-bin
}

# It speaks for the Whisper example, whose test is skipped without it.
need_espeak() {
	command -v apt-get >/dev/null || return 0
	command -v espeak-ng >/dev/null || install_system_packages espeak-ng
}

create_venv() {
	local python=${PYTHON:-python3}
	"$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
		die "Python 3.10 or later is needed, and \"$python\" is not that. Name another with PYTHON=."
	"$python" -c 'import ensurepip' 2>/dev/null || install_system_packages python3-venv
	say "Creating $venv"
	"$python" -m venv "$venv"
}

# need_python GROUP... installs those dependency groups of pyproject.toml, and enters the environment.
# Every clone shares the environment, so the package itself comes from PYTHONPATH.
need_python() {
	local group stamp
	[[ -x $venv/bin/python && -x $venv/bin/pip ]] || create_venv
	for group in "$@"; do
		stamp=$venv/installed-$group
		cmp -s "$root/pyproject.toml" "$stamp" && continue
		say "Checking the Python packages for \"$group\" (a first install can take a few minutes)"
		"$venv/bin/python" -m pip install --quiet 'pip>=25.1'
		"$venv/bin/python" -m pip install --quiet --group "$root/pyproject.toml:$group" || return
		cp "$root/pyproject.toml" "$stamp"
	done
	export PATH=$venv/bin:$PATH
	export PYTHONPATH=$root/python
}

# Downloads real tokenizers and models from the Hugging Face Hub. Nothing else in the tests goes there.
need_models() (
	exec 9>"$cache/models.lock"
	flock 9
	HF_HUB_OFFLINE=0 HF_HUB_DISABLE_PROGRESS_BARS=1 python "$root/scripts/fetch_models.py" "$cache/models"
)

# install_from_conda_forge PREFIX PACKAGE=VERSION...
install_from_conda_forge() {
	local conda
	conda=$(command -v micromamba || command -v mamba || command -v conda) ||
		die "$2 comes from conda-forge. Install micromamba, mamba or conda, then try again."
	say "Installing ${*:2}"
	"$conda" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
}

seaweedfs_version=4.18
fake_gcs_version=v1.56.1

# Installs the servers that stand in for S3 and Cloud Storage. It may run beside another call.
need_object_stores() (
	local s3=$cache/seaweedfs-$seaweedfs_version gcs=$cache/fake-gcs-server-$fake_gcs_version
	mkdir -p "$cache"
	exec 9>"$cache/object-stores.lock"
	flock 9
	[[ -x $s3/bin/weed ]] || install_from_conda_forge "$s3" "seaweedfs=$seaweedfs_version"
	if [[ ! -x $gcs/fake-gcs-server ]]; then
		say "Building fake-gcs-server $fake_gcs_version (about two minutes of CPU)"
		# It has hundreds of packages, and its speed does not matter.
		GOBIN=$gcs go install -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
			"github.com/fsouza/fake-gcs-server@$fake_gcs_version"
	fi
)
