/* Rows in memory, as Arrow batches. They outlive every query, so they come from malloc, not from a pool. */
#pragma once

#include "core/type.h"
#include "include/spillway.h"

struct sw_data {
    atomic_size_t references;
    struct ArrowSchema schema;
    struct ArrowArray *batches;
    size_t batch_count, capacity;
    int64_t rows;
    int column_count;
    char **names_and_types;
};

/* No rows yet. `columns` is how a plan sees `schema`. Both are copied. NULL on failure. */
sw_data *sw_data_new(sw_ctx *ctx, const struct ArrowSchema *schema, const sw_schema *columns);

/* Takes the batch over, even on failure. */
SW_MUST_CHECK sw_status sw_data_add(sw_ctx *ctx, sw_data *data, struct ArrowArray *batch);

/* A batch that keeps `data` alive. False for lack of memory. */
bool sw_data_share_batch(sw_data *data, size_t index, struct ArrowArray *out);

bool sw_arrow_schema_copy(const struct ArrowSchema *from, struct ArrowSchema *to);

/* Calls to a stream from outside. Its failure becomes that of the context. */
SW_MUST_CHECK sw_status sw_arrow_get_schema(sw_ctx *ctx, struct ArrowArrayStream *stream,
                                            struct ArrowSchema *out);
SW_MUST_CHECK sw_status sw_arrow_get_next(sw_ctx *ctx, struct ArrowArrayStream *stream,
                                          struct ArrowArray *out);

sw_status sw_fail_for_rows(sw_ctx *ctx); /* The system has no memory for them. */

/* Releases an Arrow struct of any kind, unless it is released or moved. */
#define SW_ARROW_RELEASE(pointer) ((pointer)->release ? (pointer)->release(pointer) : (void)0)
