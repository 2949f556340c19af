# The benchenv canary. SPDX-License-Identifier: MIT
#
#   make
#   make ACCEL=cuda GPU_ARCHS="80 90" GPU_HOME=<CUDA prefix> CCL_HOME=<NCCL prefix>
#   make ACCEL=rocm GPU_ARCHS=gfx90a  GPU_HOME=<HIP prefix>  CCL_HOME=<RCCL prefix>
#   make install PREFIX=<folder>

ACCEL ?= none
MPICC ?= mpicc
CFLAGS ?= -O2
PREFIX ?= /usr/local

programs := canary_mpi
comma := ,
# A system folder on the command line would come before the MPI wrapper's and the compiler's own.
homes := $(filter-out /usr,$(GPU_HOME) $(CCL_HOME))
lib_dirs := $(wildcard $(foreach home,$(homes),$(home)/lib64 $(home)/lib))
includes := $(homes:%=-I%/include)

ifeq ($(ACCEL),cuda)
compile_device = nvcc $(foreach a,$(GPU_ARCHS),'-gencode=arch=compute_$a,code=[sm_$a,compute_$a]')
gpu_libs := -lnccl -lcudart
else ifeq ($(ACCEL),rocm)
# hipcc calls nvcc where CUDA is installed too, unless it is told the platform.
compile_device = HIP_PLATFORM=amd hipcc -x hip -fPIC -DCANARY_ROCM $(GPU_ARCHS:%=--offload-arch=%)
gpu_libs := -lrccl -lamdhip64
else ifneq ($(ACCEL),none)
$(error ACCEL must be none, cuda or rocm)
endif

ifneq ($(ACCEL),none)
programs += canary_gpu_mpi canary_ccl
endif

all: $(programs)

canary_mpi: canary.c device.h
	$(MPICC) -std=c99 $(CFLAGS) $< -o $@ $(LDFLAGS)

canary_ccl: defines := -DUSE_CCL
canary_gpu_mpi canary_ccl: canary.c device.h device.o
	$(MPICC) -std=c99 $(CFLAGS) -DON_GPU $(defines) $< device.o -o $@ \
	    $(lib_dirs:%=-L%) $(lib_dirs:%=-Wl$(comma)-rpath$(comma)%) $(LDFLAGS) $(gpu_libs) -lstdc++

device.o: device.cu device.h
	$(if $(GPU_ARCHS),,$(error set GPU_ARCHS: without it the compiler picks an architecture of its own))
	$(compile_device) -O2 $(includes) -c $< -o $@

install: all
	mkdir -p "$(PREFIX)/bin"
	cp $(programs) "$(PREFIX)/bin/"

.PHONY: all install
