# Notes its variables, and leaves stand-ins where nccl-tests leaves its binaries.
all:
	printf '%s\n' 'MPI=$(MPI)' 'MPI_HOME=$(MPI_HOME)' 'CUDA_HOME=$(CUDA_HOME)' 'NCCL_HOME=$(NCCL_HOME)' \
	    'NVCC_GENCODE=$(strip $(NVCC_GENCODE))' >"$$STANDIN_RECEIVED"
	$(CUDA_HOME)/bin/nvcc -x cu $(NVCC_GENCODE) main.c -L$(NCCL_HOME)/lib -lnccl -o main
	for name in all_reduce all_gather broadcast reduce reduce_scatter alltoall alltoallv scatter gather sendrecv hypercube; \
	    do install -D main build/$${name}_perf; done
