/* NCCL's all-reduce on top of MPI. With $FAKE_NCCL_CORRUPT set, rank 1 gets one wrong element. */
#include <mpi.h>

typedef int ncclResult_t;
typedef int ncclComm_t;
struct ncclUniqueId { char bytes[128]; };
enum { ncclSuccess, ncclInt, ncclSum };

static const char *ncclGetErrorString(int) { return "fake"; }
static int ncclGetVersion(int *code) { *code = 22707; return 0; }
static int ncclGetUniqueId(ncclUniqueId *id) { strcpy(id->bytes, "the id"); return 0; }
static int ncclCommDestroy(ncclComm_t) { return 0; }

static int ncclCommInitRank(ncclComm_t *comm, int, ncclUniqueId id, int rank)
{
    *comm = rank;
    return strcmp(id.bytes, "the id");
}

static int ncclAllReduce(const int *send, int *receive, size_t count, int, int, ncclComm_t rank, cudaStream_t)
{
    fake_access(true);
    MPI_Allreduce(send, receive, (int)count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 1 && getenv("FAKE_NCCL_CORRUPT"))
        receive[count - 1]++;
    fake_access(false);
    return 0;
}
