/* Writes rows as CSV or as JSON Lines. */
#pragma once

#include "io/format.h"

/* A separator of 0 writes JSON Lines. NULL on failure. */
sw_encoder *sw_text_encoder_new(sw_heap *heap, const sw_write_options *options, char separator);

/* Appends a text as a CSV field, in quotes if it needs them. */
SW_MUST_CHECK sw_status sw_csv_append_field(sw_str text, sw_buffer *out);
