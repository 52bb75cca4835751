/* The parts of a native data file, as its writer and its readers both see them. docs/native-format.md
 * describes the bytes. Nothing that is read grows with the file but the list of groups, whose entries have
 * one size and are read one at a time. */
#pragma once

#include "core/codec/page.h"
#include "io/file.h"
#include "io/format.h"

enum {
    SW_NATIVE_VERSION = 1,
    SW_NATIVE_GROUP_ROWS_MAX = 1 << 20, /* What a reader accepts, of rows and of dictionary entries. */
};

/* A file starts and ends with this. */
typedef struct {
    char magic[4];
    uint32_t version;
} sw_native_mark;

#define SW_NATIVE_MARK ((sw_native_mark){{'S', 'W', 'B', '\0'}, SW_NATIVE_VERSION})

typedef struct {
    uint64_t offset, first_row;
    uint32_t blocks_size, directory_size; /* The directory follows the blocks. */
    uint64_t directory_checksum;
    uint64_t checksum; /* Of the fields above, plus the group's number. */
} sw_native_entry;

/* After the description: the schema, then the sort keys. */
typedef struct {
    uint64_t rows, groups, description_size;
    uint64_t checksum; /* Of the description and the fields above. */
    sw_native_mark mark;
} sw_native_trailer;

/* Neighbouring pages of one column: the unit of reading, checking and compression. */
typedef struct {
    size_t pages, stored_size;
    size_t plain_size; /* 0 if it is not compressed. */
    uint64_t checksum;
} sw_native_chunk;

enum {
    SW_NATIVE_CHUNK_BYTES = 3 * SW_VARINT_BYTES + 8,
    SW_NATIVE_STATS_BYTES = 1 + 2 * (SW_BOUND_BYTES + 1)
};

char *sw_native_put_chunk(char *out, sw_native_chunk chunk);
sw_native_chunk sw_native_get_chunk(sw_bytes *in);

/* Bounds that are strings have at most SW_BOUND_BYTES, and point into the input. */
char *sw_native_put_stats(char *out, const sw_stats *stats, sw_storage storage);
sw_stats sw_native_get_stats(sw_bytes *in, sw_storage storage);

/* One column of a group, from the group's directory. */
typedef struct {
    uint64_t offset;  /* In the file. */
    size_t size;      /* Of its chunks. */
    sw_bytes details; /* Its statistics, the size of its dictionary, and its chunks. */
} sw_native_block;

typedef struct {
    sw_native_entry entry;
    sw_bytes page_rows; /* A varint for each page. */
    size_t pages, rows;
    sw_bytes blocks;     /* For sw_native_next_block. */
    uint64_t next_block; /* Its offset. */
} sw_native_group;

typedef struct {
    uint64_t rows, groups;
    uint64_t entries_offset;
    uint64_t checksum; /* The trailer's, which tells this file from another. */
} sw_native_summary;

/* Checks both ends of a file. `description` gets its bytes. */
SW_MUST_CHECK sw_status sw_native_read_summary(sw_file *file, sw_native_summary *summary,
                                               sw_buffer *description);

SW_MUST_CHECK sw_status sw_native_put_description(const sw_write_options *options, sw_buffer *out);
/* Sets the schema and sort keys, which the heap holds. */
SW_MUST_CHECK sw_status sw_native_get_description(sw_heap *heap, const sw_file *file, sw_str bytes,
                                                  sw_write_options *description);

SW_MUST_CHECK sw_status sw_native_read_entry(sw_file *file, const sw_native_summary *summary, uint64_t number,
                                             sw_native_entry *entry);

/* The group points into `directory`. */
SW_MUST_CHECK sw_status sw_native_read_group(sw_file *file, const sw_native_summary *summary, uint64_t number,
                                             sw_buffer *directory, sw_native_group *group);

/* The next column's. Look at group->blocks.damaged afterwards. */
sw_native_block sw_native_next_block(sw_native_group *group);

/* Reads the chunk at the start of `block`, as it is stored, and checks it. */
SW_MUST_CHECK sw_status sw_native_read_chunk(sw_file *file, const sw_native_block *block,
                                             sw_native_chunk chunk, sw_buffer *to);

/* Records SW_DATA. `part` is what is damaged. */
sw_status sw_native_fail(const sw_file *file, uint64_t offset, const char *part);
