/* The benchenv canary: says where each rank runs, and checks every element of an all-reduce.
 * SPDX-License-Identifier: MIT
 *
 * It is compiled three ways:
 *   canary_mpi                          MPI on host buffers
 *   canary_gpu_mpi  -DON_GPU            MPI on device buffers
 *   canary_ccl      -DON_GPU -DUSE_CCL  NCCL or RCCL on device buffers
 */
#define _POSIX_C_SOURCE 200809L

#include <mpi.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device.h"

#define VERSION "1.0"
#define LINE_BYTES 512
#define MAX_BYTES (1L << 30)

#if defined USE_CCL
#define PROGRAM "canary_ccl"
#elif defined ON_GPU
#define PROGRAM "canary_gpu_mpi"
#else
#define PROGRAM "canary_mpi"
#endif

static long min_bytes = 4, max_bytes = 1L << 20;
static int iterations = 5;
static int rank, ranks;

void canary_die(const char *format, ...)
{
    char message[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "ERROR: rank %d: %s\n", rank, message);
    sleep(1); /* lets the launcher pass the message on before the job is killed */
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void *host_alloc(size_t bytes)
{
    void *buffer = calloc(bytes, 1);
    if (!buffer)
        canary_die("cannot allocate %zu bytes", bytes);
    return buffer;
}

static void usage(int status)
{
    fprintf(status ? stderr : stdout,
            "Usage: " PROGRAM " [-m MIN:MAX] [-i ITERATIONS]\n"
            "Checks an all-reduce of integers at sizes from MIN to MAX bytes, doubling (default 4:1048576).\n");
    exit(status);
}

static void read_options(int argc, char **argv)
{
    char rest;
    int option;
    if (argc > 1 && !strcmp(argv[1], "--help"))
        usage(0);
    while ((option = getopt(argc, argv, "hm:i:")) != -1) {
        if (option == 'm' && sscanf(optarg, "%ld:%ld%c", &min_bytes, &max_bytes, &rest) == 2)
            continue;
        if (option == 'i' && sscanf(optarg, "%d%c", &iterations, &rest) == 1)
            continue;
        usage(option == 'h' ? 0 : 2);
    }
    if (optind < argc || iterations < 1 || min_bytes < 1 || max_bytes < min_bytes || max_bytes > MAX_BYTES)
        usage(2);
}

#if defined ON_GPU && !defined USE_CCL
/* An MPI that is not GPU-aware reads a device pointer as host memory, and crashes. */
static void explain_crash(int number)
{
    static const char message[] = "\nERROR: MPI crashed on a device buffer: it is not GPU-aware\n";
    _exit(write(STDERR_FILENO, message, sizeof message - 1) < 0 ? 1 : 128 + number);
}
#endif

static void print_libraries(void)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING + LINE_BYTES] = "";
    int length;
    MPI_Get_library_version(text, &length);
    text[strcspn(text, ",\n")] = '\0';
    printf("# benchenv canary " VERSION ": " PROGRAM "\n# MPI: %s\n", text);
#ifdef USE_CCL
    ccl_describe(text, sizeof text);
    printf("# CCL: %s\n", text);
#endif
#ifdef ON_GPU
    printf("# Buffers: %s\n", device_platform());
#else
    printf("# Buffers: host\n");
#endif
    fflush(stdout);
}

static void place_ranks(void)
{
    char host[MPI_MAX_PROCESSOR_NAME + 1] = "", line[LINE_BYTES];
    int length;
    MPI_Get_processor_name(host, &length);
    length = snprintf(line, sizeof line, "# Rank %d of %d on %.255s", rank, ranks, host);
#ifdef ON_GPU
    MPI_Comm node;
    int local_rank;
    char gpu[160];
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_free(&node);
    int device = device_select(local_rank, gpu, sizeof gpu);
    snprintf(line + length, sizeof line - length, " device %d %s", device, gpu);
#endif
    char *lines = host_alloc(rank == 0 ? (size_t)ranks * LINE_BYTES : 1);
    MPI_Gather(line, LINE_BYTES, MPI_CHAR, lines, LINE_BYTES, MPI_CHAR, 0, MPI_COMM_WORLD);
    for (int other = 0; rank == 0 && other < ranks; other++)
        puts(lines + (size_t)other * LINE_BYTES);
    free(lines);
}

/* One all-reduce. Adds its time to *seconds and returns the number of wrong elements on this rank. */
static long all_reduce(int *send, int *receive, int *result, size_t count, int round, double *seconds)
{
#ifdef ON_GPU
    device_fill(send, receive, count, rank, round);
#else
    for (size_t i = 0; i < count; i++) {
        send[i] = CANARY_VALUE(rank, i, round);
        receive[i] = -1;
    }
#endif
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
#ifdef USE_CCL
    ccl_allreduce(send, receive, count);
#else
    MPI_Allreduce(send, receive, (int)count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
#endif
    *seconds += MPI_Wtime() - start;
#ifdef ON_GPU
    device_read(result, receive, count);
#else
    memcpy(result, receive, count * sizeof(int));
#endif

    long weight = 0, wrong = 0;
    for (int other = 0; other < ranks; other++)
        weight += CANARY_VALUE(other, (size_t)0, 0);
    for (size_t i = 0; i < count; i++)
        wrong += result[i] != weight * CANARY_VALUE(0, i, round);
    return wrong;
}

static long sweep(void)
{
    size_t capacity = (size_t)max_bytes / sizeof(int) + 1;
    int *result = host_alloc(capacity * sizeof(int));
#ifdef ON_GPU
    int *send = device_alloc(2 * capacity);
#else
    int *send = host_alloc(2 * capacity * sizeof(int));
#endif
    long total = 0;
    if (rank == 0)
        printf("# %-10s %14s %10s\n", "Size", "Latency(us)", "Wrong");
    fflush(stdout);
    for (long bytes = min_bytes; bytes <= max_bytes; bytes *= 2) {
        size_t count = (size_t)bytes / sizeof(int);
        double warm_up = 0, seconds = 0;
        long wrong = 0;
        if (count == 0)
            continue;
        for (int round = 0; round <= iterations; round++)
            wrong += all_reduce(send, send + capacity, result, count, round, round ? &seconds : &warm_up);

        /* Gather the counts: the all-reduce under test must not be trusted with its own verdict. */
        long *counts = host_alloc((size_t)ranks * sizeof(long));
        MPI_Allgather(&wrong, 1, MPI_LONG, counts, 1, MPI_LONG, MPI_COMM_WORLD);
        for (int other = 0; other < ranks; other++)
            wrong += other == rank ? 0 : counts[other];
        free(counts);
        total += wrong;
        if (rank == 0)
            printf("%-12ld %14.2f %10ld\n", bytes, 1e6 * seconds / iterations, wrong);
        fflush(stdout);
    }
#ifdef ON_GPU
    device_free(send);
#else
    free(send);
#endif
    free(result);
    return total;
}

int main(int argc, char **argv)
{
    read_options(argc, argv);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank == 0)
        print_libraries();
    place_ranks();
#if defined USE_CCL
    char id[CCL_ID_BYTES] = "";
    if (rank == 0)
        ccl_new_id(id);
    MPI_Bcast(id, CCL_ID_BYTES, MPI_CHAR, 0, MPI_COMM_WORLD);
    ccl_start(id, rank, ranks);
#elif defined ON_GPU
    signal(SIGSEGV, explain_crash);
    signal(SIGBUS, explain_crash);
#endif
    long wrong = sweep();
#ifdef USE_CCL
    ccl_stop();
#endif
    if (rank == 0)
        printf("# Wrong values: %ld %s\n", wrong, wrong ? "FAILED" : "OK");
    fflush(stdout);
    MPI_Finalize();
    return wrong != 0;
}
