/* The GPU half of the benchenv canary, behind a C interface so that only this half needs nvcc or hipcc.
 * SPDX-License-Identifier: MIT
 */
#ifndef CANARY_DEVICE_H
#define CANARY_DEVICE_H

#include <stddef.h>

/* What a rank contributes at an index. It differs between ranks, neighbours and rounds, so stale data shows. */
#define CANARY_VALUE(rank, index, round) ((int)(((index) + (size_t)(round)) % 13 + 1) * ((rank) % 1000 + 1))

#define CCL_ID_BYTES 128

#ifdef __cplusplus
extern "C" {
#endif

/* Prints the message and ends the whole job. The functions below call it on any error. */
void canary_die(const char *format, ...);

const char *device_platform(void);
/* Takes GPU number local_rank modulo the GPU count, and describes it as "[bus id] name". */
int device_select(int local_rank, char *description, size_t length);
int *device_alloc(size_t count);
void device_free(int *buffer);
/* Runs a kernel that fills send with this rank's values and receive with -1. */
void device_fill(int *send, int *receive, size_t count, int rank, int round);
void device_read(int *host, const int *buffer, size_t count);

void ccl_describe(char *description, size_t length);
void ccl_new_id(char id[CCL_ID_BYTES]);
void ccl_start(const char id[CCL_ID_BYTES], int rank, int ranks);
void ccl_allreduce(const int *send, int *receive, size_t count);
void ccl_stop(void);

#ifdef __cplusplus
}
#endif

#endif
