/* Converts between Parquet's physical values and the storage of vectors. */
#pragma once

#include "core/vector.h"
#include "io/parquet/spec.h"

typedef struct {
    pq_physical physical;
    size_t width; /* In a plain page; 0 for BOOLEAN and BYTE_ARRAY. */
    sw_type type;
} pq_value_type;

typedef enum {
    PQ_EXACT,
    PQ_MISFIT, /* A value is outside its type. */
    PQ_FINER,  /* An INT96 has digits below the microsecond, which were dropped. */
} pq_conversion;

/* Whether the plain bytes are already those of a vector. */
bool sw_pq_is_stored_plainly(const pq_value_type *of);

/* From values of a fixed width. Strings point into `plain`. */
pq_conversion sw_pq_from_plain(const pq_value_type *of, const char *plain, size_t count, void *values);
/* From big-endian integers of any length. */
pq_conversion sw_pq_from_decimal_bytes(sw_type type, const sw_str *bytes, size_t count, void *values);

/* Writes values of a fixed width, and returns the end. INT32 and INT64 come as int64_t. */
char *sw_pq_to_plain(const pq_value_type *of, const void *values, size_t count, char *to);
