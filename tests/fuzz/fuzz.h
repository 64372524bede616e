/* fuzz.h: the entry points that libFuzzer calls, and the targets behind them. */
#ifndef SILT_FUZZ_FUZZ_H
#define SILT_FUZZ_FUZZ_H

#include "api/api.h"

/* The first argument is --target=NAME. */
int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);

/* libFuzzer's own, which a program that only replays lacks and does not call. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

/* Gives the new size, or 0 if it has changed nothing. */
size_t mutate_text(char *bytes, size_t size, size_t room, unsigned seed);

/* Each gives its input to a new session. Any error is fine; a finding ends the process. */
typedef void Target(SiltSession *session, Text input);

Target fuzz_sql, fuzz_parquet, fuzz_avro, fuzz_orc, fuzz_csv, fuzz_json;
Target fuzz_log, fuzz_checkpoint, fuzz_deletion_vector, fuzz_variant, fuzz_time_zone;
Target fuzz_replies;

/* Makes the files that the targets expect. */
void make_stock_files(SiltSession *session);

#endif
