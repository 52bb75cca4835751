/* The base of operators that are made of other streams, which they build as they learn about their
 * input, and give one after another. */
#pragma once

#include "core/stream.h"

typedef struct sw_sequence sw_sequence;

/* Builds part number sequence->parts, or leaves *part NULL to end. No lane runs if the sequence is
 * elastic, so it may then consume inputs. */
typedef sw_status sw_sequence_step(sw_sequence *sequence, sw_stream **part);

struct sw_sequence {
    sw_stream stream;
    sw_sequence_step *step;
    sw_stream *current;
    int parts, part_count; /* Built so far, and the most that there will be. */
    size_t memory;         /* The stream's grant. */
    size_t held;           /* How much of that the operator keeps beside its parts. */
};

/* A zeroed struct of `size` bytes that starts with an elastic sequence. */
void *sw_sequence_new(sw_ctx *ctx, size_t size, const sw_schema *schema, sw_sequence_step *step,
                      int part_count);

/* Takes over an input that is read during one part only. */
void sw_sequence_adopt(sw_sequence *sequence, sw_stream *input);

/* Replaces *input with a stream of the same rows that has `again`, spooling them if need be. The sequence
 * owns it. Only from the step of an elastic sequence. */
SW_MUST_CHECK sw_status sw_sequence_keep(sw_sequence *sequence, sw_stream **input);

/* The same, but always through a spool, which may take less memory to read than the input does. */
SW_MUST_CHECK sw_status sw_sequence_spool(sw_sequence *sequence, sw_stream **input);

/* Whether two streams can be read at once, and leave room for the rest of the plan. */
bool sw_fit_together(const sw_stream *a, const sw_stream *b);

/* Opens a stream that has `again` once more: columns [first, first + count), or all. */
sw_stream *sw_again_range(sw_stream *kept, int first, int count);
sw_stream *sw_again(sw_stream *kept);
