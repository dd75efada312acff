# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX, after ./build.sh install PREFIX
cmake_minimum_required(VERSION 3.18)
project(headrace_examples C CXX)

find_package(headrace 0.1 REQUIRED)

add_executable(train_c train.c)
target_link_libraries(train_c PRIVATE headrace::headrace m)

add_executable(train_cpp train.cpp)
target_link_libraries(train_cpp PRIVATE headrace::headrace)

# find_package(Torch) would do too, but for PyTorch's usual wheel it demands the CUDA toolkit.
set(TORCH_FOLDER "" CACHE PATH "An unpacked LibTorch, or the folder of Python's torch package")
if(TORCH_FOLDER)
  add_executable(train_libtorch train_libtorch.cpp)
  target_compile_features(train_libtorch PRIVATE cxx_std_20)
  target_include_directories(train_libtorch SYSTEM PRIVATE
    "${TORCH_FOLDER}/include" "${TORCH_FOLDER}/include/torch/csrc/api/include")
  target_link_directories(train_libtorch PRIVATE "${TORCH_FOLDER}/lib")
  # No symbol of libtorch is used, but it is what loads the CUDA kernels.
  target_link_libraries(train_libtorch PRIVATE headrace::headrace -Wl,--no-as-needed torch torch_cpu c10)
endif()
