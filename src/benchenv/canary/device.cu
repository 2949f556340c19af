/* CUDA with NCCL, or with -DCANARY_ROCM, HIP with RCCL.
 * SPDX-License-Identifier: MIT
 */
#include <stdio.h>
#include <string.h>

#include "device.h"

#ifdef CANARY_ROCM
#include <hip/hip_runtime.h>
#if __has_include(<rccl/rccl.h>)
#include <rccl/rccl.h>
#else
#include <rccl.h>
#endif
#define GPU(name) hip##name
#define PLATFORM "rocm"
#define CCL "RCCL"
typedef hipDeviceProp_t Properties;
#else
#include <cuda_runtime.h>
#include <nccl.h>
#define GPU(name) cuda##name
#define PLATFORM "cuda"
#define CCL "NCCL"
typedef cudaDeviceProp Properties;
#endif

static_assert(sizeof(ncclUniqueId) <= CCL_ID_BYTES, "CCL_ID_BYTES is too small");

static ncclComm_t communicator;
static GPU(Stream_t) stream;

static void check_gpu(GPU(Error_t) status, const char *action)
{
    if (status != GPU(Success))
        canary_die("cannot %s: %s (%s)", action, GPU(GetErrorString)(status), GPU(GetErrorName)(status));
}

static void check_ccl(ncclResult_t status, const char *action)
{
    if (status != ncclSuccess)
        canary_die(CCL " cannot %s: %s", action, ncclGetErrorString(status));
}

__global__ void fill(int *send, int *receive, size_t count, int rank, int round)
{
    size_t step = (size_t)gridDim.x * blockDim.x;
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < count; i += step) {
        send[i] = CANARY_VALUE(rank, i, round);
        receive[i] = -1;
    }
}

const char *device_platform(void) { return PLATFORM; }

int device_select(int local_rank, char *description, size_t length)
{
    int count = 0;
    check_gpu(GPU(GetDeviceCount)(&count), "count the GPUs");
    if (count < 1)
        canary_die("no GPU is visible");

    int device = local_rank % count;
    Properties properties;
    char bus[32];
    check_gpu(GPU(SetDevice)(device), "select a GPU");
    check_gpu(GPU(GetDeviceProperties)(&properties, device), "read the GPU's name");
    check_gpu(GPU(DeviceGetPCIBusId)(bus, sizeof bus, device), "read the GPU's bus id");
    snprintf(description, length, "[%s] %.100s", bus, properties.name);
    return device;
}

int *device_alloc(size_t count)
{
    void *buffer = NULL;
    check_gpu(GPU(Malloc)(&buffer, count * sizeof(int)), "allocate GPU memory");
    return (int *)buffer;
}

void device_free(int *buffer) { check_gpu(GPU(Free)(buffer), "free GPU memory"); }

void device_fill(int *send, int *receive, size_t count, int rank, int round)
{
    void *arguments[] = {&send, &receive, &count, &rank, &round};
    check_gpu(GPU(LaunchKernel)((const void *)fill, dim3(64), dim3(256), arguments, 0, 0), "launch a kernel");
    check_gpu(GPU(DeviceSynchronize)(), "run a kernel");
}

void device_read(int *host, const int *buffer, size_t count)
{
    check_gpu(GPU(Memcpy)(host, buffer, count * sizeof(int), GPU(MemcpyDeviceToHost)), "copy from the GPU");
}

void ccl_describe(char *description, size_t length)
{
    int code = 0;
    check_ccl(ncclGetVersion(&code), "tell its version");
    int major_unit = code < 10000 ? 1000 : 10000; /* the encoding changed in 2.9 */
    snprintf(description, length, CCL " %d.%d.%d", code / major_unit, code % major_unit / 100, code % 100);
}

void ccl_new_id(char id[CCL_ID_BYTES])
{
    ncclUniqueId unique;
    check_ccl(ncclGetUniqueId(&unique), "make an id");
    memcpy(id, &unique, sizeof unique);
}

void ccl_start(const char id[CCL_ID_BYTES], int rank, int ranks)
{
    ncclUniqueId unique;
    memcpy(&unique, id, sizeof unique);
    check_gpu(GPU(StreamCreate)(&stream), "create a stream");
    check_ccl(ncclCommInitRank(&communicator, ranks, unique, rank), "connect the ranks");
}

void ccl_allreduce(const int *send, int *receive, size_t count)
{
    check_ccl(ncclAllReduce(send, receive, count, ncclInt, ncclSum, communicator, stream), "all-reduce");
    check_gpu(GPU(StreamSynchronize)(stream), "finish the all-reduce");
}

void ccl_stop(void)
{
    check_ccl(ncclCommDestroy(communicator), "disconnect");
    check_gpu(GPU(StreamDestroy)(stream), "destroy a stream");
}
