/* Reads TZif files as RFC 8536 describes them. */
#include "core/zone.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/calendar.h"
#include "core/text.h"
#include "core/zone_rule.h"

enum { HEADER_BYTES = 44, TYPE_BYTES = 6, FILE_BYTES_MAX = 64 * 1024, OFFSET_MAX = 26 * 3600 };

struct sw_zone {
    size_t count;
    int64_t *changes;
    int32_t *offsets;  /* offsets[i] holds until changes[i]. */
    sw_zone_rule rule; /* After the last change. */
};

typedef struct {
    const char *times, *type_of_time, *types, *end;
    size_t time_count, type_count;
} tzif_block;

static uint32_t big_endian32(const char *bytes)
{
    return __builtin_bswap32(sw_load32(bytes));
}

static bool find_block(const char *at, const char *end, size_t time_bytes, tzif_block *block)
{
    if (end - at < HEADER_BYTES || memcmp(at, "TZif", 4) != 0 || at[4] < '2')
        return false;
    const size_t flags = (size_t)big_endian32(at + 20) + big_endian32(at + 24);
    const size_t leaps = big_endian32(at + 28), times = big_endian32(at + 32);
    const size_t types = big_endian32(at + 36), letters = big_endian32(at + 40);
    const size_t size =
        times * (time_bytes + 1) + types * TYPE_BYTES + letters + leaps * (time_bytes + 4) + flags;
    at += HEADER_BYTES;
    if (!types || size > (size_t)(end - at))
        return false;
    *block =
        (tzif_block){at, at + times * time_bytes, at + times * (time_bytes + 1), at + size, times, types};
    return true;
}

static bool read_changes(const tzif_block *block, sw_zone *zone)
{
    for (size_t i = 0; i <= zone->count; i++) {
        const size_t type = i ? (uint8_t)block->type_of_time[i - 1] : 0;
        if (type >= block->type_count)
            return false;
        zone->offsets[i] = (int32_t)big_endian32(block->types + type * TYPE_BYTES);
        if (zone->offsets[i] < -OFFSET_MAX || zone->offsets[i] > OFFSET_MAX)
            return false;
    }
    for (size_t i = 0; i < zone->count; i++) {
        zone->changes[i] = (int64_t)__builtin_bswap64(sw_load64(block->times + 8 * i));
        if (i && zone->changes[i] <= zone->changes[i - 1])
            return false;
    }
    return true;
}

static sw_status unknown_zone(sw_ctx *ctx, const char *name)
{
    return sw_fail(ctx, SW_PLAN,
                   "unknown time zone \"%s\"; use \"UTC\", an offset such as \"+02:00\", or a name from the "
                   "system's tzdata such as \"Europe/Oslo\"",
                   sw_excerpt(sw_str_of(name)).text);
}

/* A NUL follows the file. */
static sw_status parse_file(sw_heap *heap, const char *name, sw_str file, sw_zone *zone)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    const char *end = file.data + file.size;
    tzif_block old, block;
    if (!find_block(file.data, end, 4, &old) || !find_block(old.end, end, 8, &block))
        return unknown_zone(ctx, name);
    zone->count = block.time_count;
    zone->changes = SW_NEW(heap, int64_t, zone->count + 1);
    zone->offsets = SW_NEW(heap, int32_t, zone->count + 1);
    SW_NEED(ctx, zone->changes && zone->offsets);
    if (!read_changes(&block, zone) || *block.end != '\n')
        return unknown_zone(ctx, name);
    zone->rule.standard = zone->offsets[zone->count];
    return block.end[1] == '\n' || sw_zone_rule_parse(block.end + 1, &zone->rule) ? SW_OK
                                                                                  : unknown_zone(ctx, name);
}

/* Returns an errno, or 0. */
static int read_file(sw_ctx *ctx, const char *path, char *bytes, size_t *size)
{
    const int refusal = sw_intercept(ctx, (sw_seam_call){.kind = SW_CALL_OPEN, .path = path});
    if (refusal)
        return refusal;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno;
    ssize_t got;
    for (*size = 0; (got = read(fd, bytes + *size, FILE_BYTES_MAX - *size)) > 0;)
        *size += (size_t)got;
    const int error = got < 0 ? errno : 0;
    close(fd);
    bytes[*size] = '\0';
    return error;
}

static sw_status load_file(sw_heap *heap, const char *name, sw_zone *zone)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    /* A name may come from a data file. Without dots it cannot leave the folder. */
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-";
    if (name[strspn(name, allowed)] || strlen(name) > 100)
        return unknown_zone(ctx, name);
    const char *folder = getenv("TZDIR");
    const char *path = sw_format(heap, "%s/%s", folder && *folder ? folder : "/usr/share/zoneinfo", name);
    char *bytes = sw_alloc(heap, FILE_BYTES_MAX + 1);
    SW_NEED(ctx, path && bytes);
    size_t size = 0;
    const int error = read_file(ctx, path, bytes, &size);
    sw_status status;
    if (!error)
        status = parse_file(heap, name, (sw_str){bytes, size}, zone);
    else if (error == ENOENT || error == ENOTDIR || error == EISDIR)
        status = unknown_zone(ctx, name);
    else
        status = sw_fail(ctx, SW_IO, "cannot read %s: %s", path, strerror(error));
    sw_free(bytes);
    return status;
}

static int two_digits(const char *text)
{
    return text[0] >= '0' && text[0] <= '9' && text[1] >= '0' && text[1] <= '9'
               ? (text[0] - '0') * 10 + (text[1] - '0')
               : -1;
}

/* +02, +0200 or +02:00. */
static bool parse_fixed(const char *name, int32_t *offset)
{
    const size_t size = strlen(name);
    if ((*name != '+' && *name != '-') || (size != 3 && size != 5 && (size != 6 || name[3] != ':')))
        return false;
    const int hours = two_digits(name + 1), minutes = size == 3 ? 0 : two_digits(name + size - 2);
    *offset = (*name == '-' ? -1 : 1) * (hours * 3600 + minutes * 60);
    return hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60;
}

sw_status sw_zone_load(sw_heap *heap, const char *name, const sw_zone **zone)
{
    *zone = NULL;
    if (!name || strcmp(name, "UTC") == 0 || strcmp(name, "Etc/UTC") == 0 || strcmp(name, "Z") == 0)
        return SW_OK;
    sw_zone *made = SW_NEW(heap, sw_zone, 1);
    SW_NEED(sw_heap_ctx(heap), made);
    if (!parse_fixed(name, &made->rule.standard))
        SW_TRY(load_file(heap, name, made));
    *zone = made;
    return SW_OK;
}

sw_zone_span sw_zone_span_at(const sw_zone *zone, int64_t instant)
{
    if (!zone)
        return (sw_zone_span){INT64_MIN, INT64_MAX, 0};
    size_t passed = 0;
    for (size_t left = zone->count; left;) {
        const size_t half = left / 2;
        const bool later = zone->changes[passed + half] <= instant;
        passed += later ? left - half : 0;
        left = half;
    }
    const int64_t from = passed ? zone->changes[passed - 1] : INT64_MIN;
    if (passed < zone->count)
        return (sw_zone_span){from, zone->changes[passed], zone->offsets[passed]};
    sw_zone_span span = sw_zone_rule_span_at(&zone->rule, instant);
    span.from = SW_MAX(span.from, from);
    return span;
}

sw_zone_instants sw_zone_resolve(const sw_zone *zone, int64_t wall_clock, sw_zone_span *recent)
{
    if (!zone || wall_clock < INT64_MIN / 4 || wall_clock > INT64_MAX / 4)
        return (sw_zone_instants){.earliest = wall_clock, .latest = wall_clock};
    sw_zone_instants found = {.is_skipped = true};
    for (int64_t probe = wall_clock - OFFSET_MAX; probe <= wall_clock + OFFSET_MAX; probe = recent->until) {
        const int64_t instant = wall_clock - sw_zone_offset(zone, probe, recent);
        if (instant >= recent->from && instant < recent->until)
            found = (sw_zone_instants){.earliest = found.is_skipped ? instant : found.earliest,
                                       .latest = instant};
        else if (found.is_skipped && instant >= recent->until)
            found =
                (sw_zone_instants){recent->until, recent->until, true, (int32_t)(instant - recent->until)};
    }
    return found;
}
