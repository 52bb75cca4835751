/* The facts about an input. Where its metadata lacks them, as in text, it is read through. */
#pragma once

#include "io/source.h"

typedef struct {
    sw_source *source; /* Described; it lives on ctx->heap. */
    uint64_t rows, bytes;
    uint64_t partitions; /* 0 if it is not partitioned. */
} sw_survey;

SW_MUST_CHECK sw_status sw_survey_input(sw_ctx *ctx, const sw_scan_options *options, sw_survey *survey);
