/* Parses a file's footer, row groups and page headers. A footer is never held whole: one pass notes
 * where its parts lie, and each is read again when it is needed. */
#pragma once

#include "io/parquet/spec.h"
#include "io/parquet/thrift.h"

typedef struct {
    uint64_t offset;
    size_t size;
} pq_span;

/* Statistics as stored. A bound whose `data` is NULL is absent, and so is a count of -1. */
typedef struct {
    sw_str min, max;
    bool signed_order; /* They come from the old fields, which are right only for signed numbers. */
    int64_t nulls, nans;
} pq_bounds;

#define PQ_NO_BOUNDS ((pq_bounds){.nulls = -1, .nans = -1})

typedef struct {
    int physical, codec;
    bool has_dictionary;
    bool is_foreign; /* Encrypted, or in another file. */
    int64_t entries; /* Values, with nulls and empty lists. */
    pq_span pages;
    size_t plain_size;
    pq_span page_index;
    pq_bounds bounds;
} pq_chunk;

enum { PQ_SORT_KEYS_MAX = 16 };

typedef struct {
    int leaf;
    bool descending, nulls_first;
} pq_sort_key;

/* Starts as {.space = {.heap = heap}}, and can be reused. */
typedef struct {
    int64_t rows;
    const pq_chunk *chunks;
    size_t chunk_count;
    pq_sort_key sorted_by[PQ_SORT_KEYS_MAX];
    int sorted_by_count;
    sw_buffer space;
} pq_group;

typedef struct {
    pq_span metadata;
    int64_t rows;
} pq_group_place;

typedef struct {
    uint64_t start;
    int64_t rows;         /* Some writers leave it 0. */
    pq_span schema;       /* The list of elements. */
    pq_span arrow_schema; /* Base64; empty if there is none. */
    bool has_column_orders, is_ours;
} pq_footer;

/* Sees each row group, whose bounds are not valid here. It must not use the window. */
typedef sw_status (*pq_group_visitor)(void *arg, const pq_group *group, pq_group_place place);

SW_MUST_CHECK sw_status sw_pq_read_footer(pq_window *window, pq_footer *footer, pq_group *scratch,
                                          pq_group_visitor visit, void *arg);

/* The bounds point into the window. */
SW_MUST_CHECK sw_status sw_pq_read_group(pq_window *window, pq_group_place place, pq_group *group);

typedef struct {
    int kind, encoding;
    int definition_encoding, repetition_encoding; /* Version 1. */
    size_t definition_size, repetition_size;      /* Version 2. */
    size_t entries;
    uint64_t header_offset;
    pq_span body;
    size_t plain_size;
    bool is_compressed, has_checksum;
    uint32_t checksum;
    pq_span statistics;
} pq_page;

static inline bool sw_pq_is_data(const pq_page *page)
{
    return page->kind == PQ_DATA_PAGE || page->kind == PQ_DATA_PAGE_V2;
}

/* Reads the header at `offset` of a page that must end by `limit`. `column` is for messages. */
SW_MUST_CHECK sw_status sw_pq_read_page_header(pq_window *window, const char *column, uint64_t offset,
                                               uint64_t limit, size_t ahead, pq_page *page);

pq_bounds sw_pq_parse_bounds(thrift_reader *in);
