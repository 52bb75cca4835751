/* Logical types, how each is stored, single values, and schemas. */
#pragma once

#include "core/ctx.h"
#include "core/str.h"

typedef enum {
    SW_NULL, /* Of the literal None, and of a column that never had a value. */
    SW_BOOL,
    SW_INT,
    SW_FLOAT,
    SW_DECIMAL, /* The number times 10^scale. */
    SW_STR,     /* Valid UTF-8. */
    SW_BINARY,
    SW_DATE,      /* Days since 1970-01-01. */
    SW_TIME,      /* Units since midnight. */
    SW_TIMESTAMP, /* Units since 1970-01-01: in UTC if it has a zone, otherwise on the wall clock. */
    SW_DURATION,
    SW_LIST, /* Of any other kind; see core/list.h. */
} sw_kind;

typedef enum { SW_SECONDS, SW_MILLIS, SW_MICROS, SW_NANOS } sw_unit;

/* Operators know only these five. Narrow numbers are stored wide, and narrowed by the codecs. */
typedef enum {
    SW_BOOLS,  /* uint8_t, 0 or 1: bool and null. */
    SW_INTS,   /* int64_t: ints, temporal kinds, decimals up to 18 digits. */
    SW_FLOATS, /* double, also for 16 and 32 bits. */
    SW_WIDES,  /* sw_wide: uint64, and longer decimals. */
    SW_STRS,   /* sw_str: str, binary, list. */
} sw_storage;

/* Passed by value. Fields that do not apply are zero. The pointers outlive every stream. */
typedef struct sw_type {
    sw_kind kind;
    uint8_t bits;     /* int: 8 to 64. float: 16, 32 or 64. */
    bool is_unsigned; /* int */
    bool is_uuid;     /* binary of 16 bytes */
    uint8_t precision, scale;
    sw_unit unit;               /* time, timestamp, duration */
    uint32_t fixed_size;        /* binary of one length, in bytes; otherwise 0 */
    const char *zone;           /* timestamp; NULL for none */
    const struct sw_type *item; /* list */
} sw_type;

#define SW_TYPE(of) ((sw_type){.kind = (of)})
#define SW_INT64 ((sw_type){.kind = SW_INT, .bits = 64})
#define SW_FLOAT64 ((sw_type){.kind = SW_FLOAT, .bits = 64})
#define SW_UUID ((sw_type){.kind = SW_BINARY, .is_uuid = true, .fixed_size = 16})
#define SW_DECIMAL_TYPE(digits, after) \
    ((sw_type){.kind = SW_DECIMAL, .precision = (digits), .scale = (after)})
#define SW_TEMPORAL_TYPE(of, in) ((sw_type){.kind = (of), .unit = (in)})

sw_storage sw_storage_of(sw_type type);

static inline size_t sw_storage_width(sw_storage storage)
{
    return storage == SW_BOOLS ? 1 : storage >= SW_WIDES ? 16 : 8;
}

static inline bool sw_is_number(sw_type type)
{
    return type.kind == SW_INT || type.kind == SW_FLOAT || type.kind == SW_DECIMAL;
}

static inline bool sw_has_unit(sw_kind kind)
{
    return kind == SW_TIME || kind == SW_TIMESTAMP || kind == SW_DURATION;
}

bool sw_type_equal(sw_type a, sw_type b);
int64_t sw_units_per_second(sw_unit unit);

/* "int", "uint16", "float32", "decimal(9,2)", "timestamp", "timestamp(ns, UTC)", "binary(16)",
 * "list(str)". The default unit is us. Use it as sw_type_name(type).text, within one expression. */
typedef struct {
    char text[128];
} sw_type_text;
sw_type_text sw_type_name(sw_type type);

/* Reads what sw_type_name writes, and "int64", "float64", "string". Sets *known, or fails for memory. */
SW_MUST_CHECK sw_status sw_type_parse(sw_heap *heap, const char *text, sw_type *type, bool *known);

/* The narrowest type that holds every value of both without loss. False if there is none. */
bool sw_type_widen(sw_type a, sw_type b, sw_type *wider);

/* One value; its type is known from elsewhere. A bool is in `i`. */
typedef struct {
    bool is_null;
    union {
        int64_t i;
        double f;
        sw_wide w;
        sw_str s;
    };
} sw_value;

/* The order of sort and of comparisons: null first, NaN last, -0.0 equal to 0.0, strings by bytes. */
int sw_value_compare(sw_storage storage, sw_value a, sw_value b);

typedef struct {
    const char *name;
    sw_type type;
} sw_field;

typedef struct {
    sw_heap *heap;
    sw_field *fields;
    int count, capacity;
    int *by_name; /* A hash index. */
} sw_schema;

sw_schema *sw_schema_new(sw_heap *heap);
/* The name is borrowed. Repeated names are allowed; sw_schema_find gives the first. */
SW_MUST_CHECK sw_status sw_schema_add(sw_schema *schema, const char *name, sw_type type);
int sw_schema_find(const sw_schema *schema, const char *name); /* -1 if absent. */
/* That column, or else the only one whose name is alike (see sw_names_alike), or -1. */
int sw_schema_find_alike(const sw_schema *schema, const char *name);
/* Those columns, in that order. With NULL for `columns`, the first `count`. */
sw_schema *sw_schema_pick(sw_heap *heap, const sw_schema *from, const int *columns, int count);
/* Bytes of one row in vectors, without the text of its strings. */
size_t sw_schema_row_width(const sw_schema *schema);
size_t sw_schema_string_count(const sw_schema *schema); /* Columns that are stored as strings. */

/* A sort order, or one part of it. */
typedef struct {
    int column;
    bool descending;
} sw_sort_key;
