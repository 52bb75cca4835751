/* Checks one data file of a native table. */
#pragma once

#include "core/ctx.h"

/* Tests every checksum, and gives the file's rows. Damage is SW_DATA. Call it only while no lane runs. */
SW_MUST_CHECK sw_status sw_native_verify(sw_ctx *ctx, const char *path, uint64_t *rows);
