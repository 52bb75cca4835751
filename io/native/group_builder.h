/* Encodes one group of a native file, page by page as the rows come, while they are still in cache. */
#pragma once

#include "io/native/layout.h"

typedef struct sw_group_builder sw_group_builder;

sw_group_builder *sw_group_builder_new(sw_heap *parent, const sw_schema *schema);

/* As `add`, `flush` and `encode` of sw_encoder_class. `limits` has the size of a group. The index is an
 * entry without its place, and the directory. What `add` learns of the rows carries over to later groups;
 * `encode` neither uses nor changes that. */
SW_MUST_CHECK sw_status sw_group_add(sw_group_builder *builder, const sw_encoder *limits,
                                     const sw_batch *rows, size_t *first, bool *full);
SW_MUST_CHECK sw_status sw_group_flush(sw_group_builder *builder, const sw_encoder *limits, sw_buffer *out,
                                       sw_buffer *index);
SW_MUST_CHECK sw_status sw_group_encode(sw_group_builder *builder, const sw_batch *rows, sw_buffer *out,
                                        sw_buffer *index);
