/* Keeps a native table's old files for as long as someone reads them.
 *
 * A reader claims the number of its version (io/publish/claim.h) on TABLE/readers. A commit removes the
 * files that it replaced, unless an earlier version is claimed. Then it leaves an empty file
 * N.swb.until-V beside each, which says that no version from V on has it, and the last reader removes both.
 */
#pragma once

#include "io/native/manifest.h"

typedef struct sw_pin sw_pin;

/* Claims every version, until sw_pin_narrow says which one was read. NULL on failure. */
sw_pin *sw_pin_new(sw_heap *heap, const char *table);
SW_MUST_CHECK sw_status sw_pin_narrow(sw_pin *pin, uint64_t version);

/* Removes a data file that no version names, as far as it can. */
void sw_table_remove_file(sw_ctx *ctx, const char *table, uint64_t number);

/* For the holder of the table's lock: removes or marks each data file that the current manifest lacks.
 * If the manifest is not known to be on disk, it is synced first. */
SW_MUST_CHECK sw_status sw_table_retire_files(sw_ctx *ctx, const char *table, const sw_manifest *current,
                                              bool is_synced);
