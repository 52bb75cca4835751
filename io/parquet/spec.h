/* The numbers that the Parquet specification (parquet.thrift) assigns. */
#pragma once

#define PQ_MAGIC "PAR1"
#define PQ_ARROW_KEY "ARROW:schema"
#define PQ_CREATOR "spillway"

enum { PQ_MAGIC_BYTES = 4, PQ_TAIL_BYTES = 8 };

typedef enum {
    PQ_BOOLEAN,
    PQ_INT32,
    PQ_INT64,
    PQ_INT96,
    PQ_FLOAT,
    PQ_DOUBLE,
    PQ_BYTE_ARRAY,
    PQ_FIXED_BYTES,
} pq_physical;

enum { PQ_REQUIRED, PQ_OPTIONAL, PQ_REPEATED };

enum {
    PQ_PLAIN = 0,
    PQ_PLAIN_DICTIONARY = 2,
    PQ_RLE = 3,
    PQ_BIT_PACKED = 4,
    PQ_DELTA = 5,         /* DELTA_BINARY_PACKED */
    PQ_DELTA_LENGTHS = 6, /* DELTA_LENGTH_BYTE_ARRAY */
    PQ_DELTA_STRINGS = 7, /* DELTA_BYTE_ARRAY */
    PQ_DICTIONARY = 8,    /* RLE_DICTIONARY */
    PQ_SPLIT = 9,         /* BYTE_STREAM_SPLIT */
};

enum { PQ_UNCOMPRESSED, PQ_SNAPPY, PQ_GZIP, PQ_LZO, PQ_BROTLI, PQ_LZ4, PQ_ZSTD, PQ_LZ4_RAW };

enum { PQ_DATA_PAGE = 0, PQ_DICTIONARY_PAGE = 2, PQ_DATA_PAGE_V2 = 3 };

/* The members of the LogicalType union. */
enum {
    PQ_LOGICAL_NONE = 0,
    PQ_LOGICAL_STRING = 1,
    PQ_LOGICAL_MAP = 2,
    PQ_LOGICAL_LIST = 3,
    PQ_LOGICAL_ENUM = 4,
    PQ_LOGICAL_DECIMAL = 5,
    PQ_LOGICAL_DATE = 6,
    PQ_LOGICAL_TIME = 7,
    PQ_LOGICAL_TIMESTAMP = 8,
    PQ_LOGICAL_INTEGER = 10,
    PQ_LOGICAL_NULL = 11,
    PQ_LOGICAL_JSON = 12,
    PQ_LOGICAL_UUID = 14,
    PQ_LOGICAL_FLOAT16 = 15,
};

/* ConvertedType, which older files have in place of LogicalType. */
enum {
    PQ_CONVERTED_NONE = -1,
    PQ_CONVERTED_UTF8 = 0,
    PQ_CONVERTED_MAP = 1,
    PQ_CONVERTED_MAP_KEY_VALUE = 2,
    PQ_CONVERTED_LIST = 3,
    PQ_CONVERTED_ENUM = 4,
    PQ_CONVERTED_DECIMAL = 5,
    PQ_CONVERTED_DATE = 6,
    PQ_CONVERTED_TIME_MILLIS = 7,
    PQ_CONVERTED_TIME_MICROS = 8,
    PQ_CONVERTED_TIMESTAMP_MILLIS = 9,
    PQ_CONVERTED_TIMESTAMP_MICROS = 10,
    PQ_CONVERTED_UINT8 = 11, /* Then 16, 32 and 64 bits. */
    PQ_CONVERTED_INT8 = 15,  /* Likewise. */
    PQ_CONVERTED_JSON = 19,
};
