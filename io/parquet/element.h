/* One SchemaElement of the footer, and how its types match Spillway's, in both directions. */
#pragma once

#include "core/type.h"
#include "io/parquet/spec.h"
#include "io/parquet/thrift.h"

typedef struct {
    sw_str name;
    int physical; /* -1 for a group. */
    int length, repetition, child_count;
    int logical, converted;
    int precision, scale, bits;
    bool is_signed, is_utc;
    sw_unit unit;
} pq_element;

/* Where there is only a converted type, it gives the logical type that stands for it. */
pq_element sw_pq_parse_element(thrift_reader *in);
void sw_pq_put_element(thrift_writer *out, const pq_element *element);

/* False if the annotation cannot apply to the physical type. */
bool sw_pq_element_type(const pq_element *element, sw_type *type);
/* An optional element that stores any type but a list. Seconds become milliseconds. */
pq_element sw_pq_element_for(const char *name, sw_type type);

/* Bytes of a value in a plain page; 0 for BOOLEAN and BYTE_ARRAY. */
size_t sw_pq_element_width(const pq_element *element);
