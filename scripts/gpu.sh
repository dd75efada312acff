# shellcheck shell=bash
# Runs the GPU tests and benchmark from a built wheel. It needs no Go, TensorFlow or network: only
# a Python with PyTorch, torchvision, pytest, Pillow, scikit-image and scikit-learn.

run_on_gpu() {
	local wheel=${1:-} site
	[[ -f $wheel ]] || die "give the wheel that ./build.sh wheel wrote: ./build.sh gpu dist/*.whl"
	shift
	site=$(mktemp -d)
	# shellcheck disable=SC2064
	trap "rm -rf '$site'" EXIT
	python3 -m zipfile -e "$wheel" "$site"
	cd "$root" || exit
	export PYTHONPATH=$site${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1
	python3 -c 'import torch; raise SystemExit(not torch.cuda.is_available())' ||
		die "python3 has no PyTorch that finds a CUDA GPU."
	python3 -m pytest -o pythonpath= tests/torch/test_cuda.py tests/torch/test_transfers.py
	python3 -m bench.gpu "$@"
}
