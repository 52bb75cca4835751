/* Thrift's compact protocol. Errors are sticky: after one, reads give zeros and end every struct, and
 * writes do nothing, so a caller checks once at the end. */
#pragma once

#include "io/parquet/window.h"

enum {
    THRIFT_TRUE = 1,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
};

typedef struct {
    const char *at, *end;
    pq_window *window;   /* Gives more bytes, up to `limit`; NULL if all are in memory. */
    uint64_t end_offset; /* Of `end`, in the file. */
    uint64_t limit;
    size_t ahead;
    bool failed;
} thrift_reader;

/* Zeroed before a struct's first field. */
typedef struct {
    int id, type;
} thrift_field;

thrift_reader sw_thrift_in_memory(sw_str bytes, uint64_t offset);
thrift_reader sw_thrift_in_file(pq_window *window, uint64_t offset, uint64_t limit, size_t ahead);

static inline uint64_t sw_thrift_offset(const thrift_reader *in)
{
    return in->end_offset - (uint64_t)(in->end - in->at);
}

bool sw_thrift_next(thrift_reader *in, thrift_field *field); /* False at the struct's end. */

/* Each takes the type that the input declares, and fails if it is of another kind. */
int64_t sw_thrift_int(thrift_reader *in, int type);
int64_t sw_thrift_size(thrift_reader *in, int type, int64_t most); /* Also fails outside 0 to `most`. */
bool sw_thrift_bool(thrift_reader *in, int type);
sw_str sw_thrift_binary(thrift_reader *in, int type); /* From a window, valid until the next read. */
size_t sw_thrift_list(thrift_reader *in, int type, int *item_type);
size_t sw_thrift_structs(thrift_reader *in, int type); /* A list of them. */
thrift_field sw_thrift_struct(thrift_reader *in, int type);
void sw_thrift_skip(thrift_reader *in, int type);

/* Starts as {.out = buffer}, inside a struct. */
typedef struct {
    sw_buffer *out;
    sw_status status;
    int depth;
    int last_id[8];
} thrift_writer;

/* An `id` of 0 writes an item of a list. */
void sw_thrift_put_int(thrift_writer *out, int id, int type, int64_t value);
void sw_thrift_put_bool(thrift_writer *out, int id, bool value);
void sw_thrift_put_binary(thrift_writer *out, int id, sw_str bytes);
void sw_thrift_put_list(thrift_writer *out, int id, int item_type, size_t count);
void sw_thrift_begin(thrift_writer *out, int id);
void sw_thrift_end(thrift_writer *out); /* Also ends the outermost struct. */
