/* The commit records of one output, oldest first, held in memory while it is locked.
 *
 * A native table keeps them in its manifest. A file or a dataset has nowhere that is replaced with its
 * data, so there each entry carries a stamp of the files that it stands for, and counts only while they
 * match. Such a ledger needs no sync: losing it costs a rerun. It is saved in an extended attribute of the
 * output or, where that has no room, in .NAME.commits beside it. */
#pragma once

#include "core/buffer.h"

/* Followed by its partitions, padded to 8 bytes. */
typedef struct {
    uint64_t owner;
    uint8_t fingerprint[16];
    uint64_t stamp;
    uint32_t partitions_size;
    uint32_t seen; /* This run has committed it, or found it current. */
} sw_ledger_entry;

typedef struct {
    sw_buffer bytes; /* A header, then the entries. Empty until it is loaded or cleared. */
    const char *target, *sidecar;
} sw_ledger;

uint64_t sw_ledger_owner(const char *key); /* Never 0. */

static inline bool sw_ledger_is_loaded(const sw_ledger *ledger)
{
    return ledger->bytes.size > 0;
}

/* These three record a lack of memory in `ctx`, whichever context the ledger's heap is from. */
SW_MUST_CHECK sw_status sw_ledger_clear(sw_ledger *ledger, sw_ctx *ctx);
SW_MUST_CHECK sw_status sw_ledger_load(sw_ledger *ledger, sw_ctx *ctx); /* A damaged one is empty. */
/* Makes room for one entry, so that adding it after a commit cannot fail. */
SW_MUST_CHECK sw_status sw_ledger_reserve(sw_ledger *ledger, sw_ctx *ctx, size_t partitions_size);

/* The ledger must have no entry of that owner. */
void sw_ledger_add(sw_ledger *ledger, sw_ledger_entry entry, sw_str partitions);
void sw_ledger_save(sw_ledger *ledger, sw_ctx *ctx);
void sw_ledger_forget(sw_ledger *ledger, uint64_t owner);

/* Entries are valid until the ledger changes. NULL gives the first, and the last gives NULL. */
sw_ledger_entry *sw_ledger_next(const sw_ledger *ledger, const sw_ledger_entry *entry);
sw_ledger_entry *sw_ledger_find(const sw_ledger *ledger, uint64_t owner);

/* Directories, relative to a dataset, each followed by a line end. */
static inline sw_str sw_ledger_partitions(const sw_ledger_entry *entry)
{
    return (sw_str){(const char *)(entry + 1), entry->partitions_size};
}

/* A hash of a file's name, size and modification time; 0 if it is missing. */
uint64_t sw_file_stamp(const char *path);
