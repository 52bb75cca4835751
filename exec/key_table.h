/* Gives each distinct key a dense number; a batch's new keys get the next ones, in some repeatable
 * order. Null is a key, and floats go by bit pattern. It is all in memory: its user watches its size, and
 * spills. */
#pragma once

#include "core/table.h"

typedef struct sw_key_table sw_key_table;

/* `schema` has the key columns alone. */
sw_key_table *sw_key_table_new(sw_heap *parent, const sw_schema *schema);

/* Empties it, and makes room for `expected` keys. */
SW_MUST_CHECK sw_status sw_key_table_reset(sw_key_table *table, size_t expected);

/* Numbers up to SW_BATCH_ROWS rows, whose first columns are the keys, and copies in the new keys. */
SW_MUST_CHECK sw_status sw_key_table_add(sw_key_table *table, const sw_batch *rows, uint32_t *ids);

/* The same without adding: an unknown key gives SW_NO_ROW. Safe from several lanes at once. */
void sw_key_table_find(const sw_key_table *table, const sw_batch *rows, uint32_t *ids);

sw_table *sw_key_table_keys(sw_key_table *table); /* Row i is key i. */
size_t sw_key_table_bytes(const sw_key_table *table);

enum { SW_KEY_SLOT_BYTES = 16 }; /* The most that a key takes besides its own values. */
