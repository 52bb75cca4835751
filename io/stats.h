/* Computes the statistics that formats store. */
#pragma once

#include "core/cast.h"
#include "io/format.h"

/* Exact, for any number of rows. A bound that is a string borrows from the vector, and one that is a float
 * zero may have either sign. `nulls` may be NULL. */
sw_stats sw_stats_of(const sw_vector *vector, size_t rows, size_t *nulls);

/* The statistics of no rows: merging with them changes nothing. */
#define SW_STATS_OF_NOTHING ((sw_stats){.no_nulls = true, .all_nulls = true, .no_nans = true})

/* Makes `into` cover `other` too. Both are from sw_stats_of, where no bound means no value. */
void sw_stats_merge(sw_stats *into, const sw_stats *other, sw_storage storage);

/* What still holds after the values are cast. */
sw_stats sw_stats_cast(const sw_cast *cast, sw_stats stats);
