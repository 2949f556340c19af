# Notes its options, and installs stand-ins under the names of rccl-tests.
cmake_minimum_required(VERSION 3.16)
project(standin LANGUAGES CXX)
foreach(option CMAKE_CXX_COMPILER ROCM_PATH NO_MPI MPI_PATH AMDGPU_TARGETS GPU_TARGETS)
    string(APPEND received "${option}=${${option}}\n")
endforeach()
file(WRITE "$ENV{STANDIN_RECEIVED}" "${received}")

set_source_files_properties(main.c PROPERTIES LANGUAGE CXX)
add_executable(main main.c)
foreach(name all_reduce all_gather broadcast reduce reduce_scatter alltoall alltoallv scatter gather sendrecv hypercube)
    install(PROGRAMS "$<TARGET_FILE:main>" DESTINATION bin RENAME ${name}_perf)
endforeach()
