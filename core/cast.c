/* Each cast is defined on one value. The common ones also have a vector loop, which converts all rows
 * and says whether each surely fit; if not, the rows go through one by one. */
#include "core/cast.h"

#include <math.h>

#include "core/calendar.h"
#include "core/digits.h"
#include "core/list.h"
#include "core/text.h"

enum { EXACT_POWER_OF_TEN = 22 };

/* The part of an sw_value that holds it. Without the rest it stays in registers. */
typedef union {
    int64_t i;
    double f;
    sw_wide w;
    sw_str s;
} cell;

SW_INLINE sw_wide integer_of(const sw_cast *cast, cell value)
{
    return cast->from_storage == SW_WIDES ? value.w : value.i;
}

/* An int64_t is the low half of a wide, so this serves every integer storage. */
SW_INLINE bool give_integer(const sw_cast *cast, sw_wide number, cell *out)
{
    out->w = number;
    return number >= cast->low && number <= cast->high;
}

SW_INLINE bool scale(const sw_cast *cast, sw_wide number, cell *out)
{
    if (cast->down == 1) {
        const bool is_small = number == (int64_t)number && cast->up <= INT64_MAX;
        return (is_small || (number >= cast->low / cast->up && number <= cast->high / cast->up)) &&
               give_integer(cast, number * cast->up, out);
    }
    if (cast->to.kind == SW_DECIMAL && cast->mode == SW_CAST_ROUNDING)
        return give_integer(cast, sw_divide_rounding(number, cast->down), out);
    const sw_wide quotient = sw_divide_wide(number, cast->down), rest = number - quotient * cast->down;
    const bool floors = cast->to.kind != SW_INT && cast->to.kind != SW_DURATION;
    return give_integer(cast, quotient - (floors && rest < 0), out) &&
           (!rest || cast->mode == SW_CAST_ROUNDING);
}

/* A time on a wall clock, as the new type has it. */
static bool from_wall_clock(const sw_cast *cast, int64_t seconds, int64_t nanos, sw_zone_span *recent,
                            cell *out)
{
    if (cast->to.kind == SW_DATE)
        return give_integer(cast, sw_floor_div(seconds, SW_DAY_SECONDS), out);
    if (cast->to.kind == SW_TIME)
        seconds = sw_floor_mod(seconds, SW_DAY_SECONDS);
    if (cast->to_zone) {
        const sw_zone_instants instants = sw_zone_resolve(cast->to_zone, seconds, recent);
        seconds = instants.earliest + (cast->from.kind == SW_DATE ? 0 : instants.skipped);
    }
    const int64_t per_second = sw_units_per_second(cast->to.unit);
    return give_integer(cast, (sw_wide)seconds * per_second + nanos * per_second / SW_SECOND_NANOS, out);
}

static bool from_timestamp(const sw_cast *cast, int64_t stored, sw_unit unit, sw_zone_span *recent, cell *out)
{
    const int64_t per_second = sw_units_per_second(unit);
    const int64_t nanos = sw_floor_mod(stored, per_second) * (SW_SECOND_NANOS / per_second);
    int64_t seconds = sw_floor_div(stored, per_second);
    const int32_t offset = cast->from_zone ? sw_zone_offset(cast->from_zone, seconds, recent) : 0;
    return !__builtin_add_overflow(seconds, offset, &seconds) &&
           from_wall_clock(cast, seconds, nanos, recent, out);
}

static bool change_clock(const sw_cast *cast, int64_t stored, sw_zone_span *recent, cell *out)
{
    /* A zone, or the date, is lost or made up. */
    if (cast->mode == SW_CAST_EXACT)
        return false;
    if (cast->from.kind == SW_DATE)
        return stored == (int32_t)stored && from_wall_clock(cast, stored * SW_DAY_SECONDS, 0, recent, out);
    return from_timestamp(cast, stored, cast->from.unit, recent, out);
}

static double round_to_half(double number)
{
    int exponent = 0;
    (void)frexp(number, &exponent);
    const double step = ldexp(1, SW_MAX(exponent - 11, -24));
    const double rounded = isfinite(number) ? rint(number / step) * step : number;
    return fabs(rounded) > 65504 ? rounded * INFINITY : rounded;
}

SW_INLINE bool give_float(const sw_cast *cast, double number, cell *out)
{
    const int bits = cast->to.bits;
    out->f = bits == 64 ? number : bits == 32 ? (double)(float)number : round_to_half(number);
    return (cast->mode == SW_CAST_ROUNDING && isfinite(out->f)) || out->f == number || isnan(number);
}

/* A division would round twice, and the way through text does not. */
static double nearest_float(sw_type type, sw_wide number)
{
    if (!type.scale)
        return (double)number;
    char text[SW_PRINT_BYTES];
    const char *end = sw_print_scalar(&(sw_printer){.type = type}, (sw_value){.w = number}, text);
    double nearest = 0;
    sw_parse_float((sw_str){text, (size_t)(end - text)}, &nearest);
    return nearest;
}

/* The decimal that a float prints as, if the type holds all of it. */
static bool decimal_as_printed(sw_type type, double number, sw_wide *decimal)
{
    char text[SW_PRINT_BYTES];
    const char *end = sw_print_float(text, number);
    sw_value value;
    const bool fits = sw_parse_value(type, (sw_str){text, (size_t)(end - text)}, &value);
    *decimal = sw_storage_of(type) == SW_WIDES ? value.w : value.i;
    return fits;
}

SW_INLINE bool to_float(const sw_cast *cast, sw_wide number, cell *out)
{
    const bool both_exact =
        number >= -SW_EXACT_INT_MAX && number <= SW_EXACT_INT_MAX && cast->from.scale <= EXACT_POWER_OF_TEN;
    if (!give_float(cast,
                    both_exact ? (double)(int64_t)number / cast->ten_to_scale
                               : nearest_float(cast->from, number),
                    out))
        return false;
    if (cast->mode == SW_CAST_ROUNDING)
        return true;
    sw_wide back;
    if (!cast->from.scale)
        return (sw_wide)out->f == number;
    return decimal_as_printed(cast->from, out->f, &back) && back == number;
}

SW_INLINE bool from_float(const sw_cast *cast, double number, cell *out)
{
    const bool exact = cast->mode == SW_CAST_EXACT;
    const double scaled = number * cast->ten_to_scale;
    if (!(fabs(scaled) < 1.5e38))
        return false;
    if (cast->to.kind == SW_INT)
        return give_integer(cast, (sw_wide)number, out) && (!exact || trunc(number) == number);
    if (!exact && fabs(scaled) < 1e15)
        return give_integer(cast, (int64_t)(scaled + copysign(SW_JUST_UNDER_HALF, scaled)), out);
    sw_wide printed;
    if (decimal_as_printed(cast->to, number, &printed))
        return give_integer(cast, printed, out);
    return !exact &&
           give_integer(cast, (sw_wide)roundl(number * (long double)sw_ten_to(cast->to.scale)), out);
}

SW_INLINE bool to_bool(const sw_cast *cast, cell from, cell *out)
{
    const bool is_float = cast->from.kind == SW_FLOAT;
    out->w = is_float ? from.f != 0 : integer_of(cast, from) != 0;
    return cast->mode == SW_CAST_ROUNDING || !out->w ||
           (is_float ? from.f == 1 : integer_of(cast, from) == cast->down);
}

SW_INLINE bool parse(const sw_cast *cast, sw_str text, sw_zone_span *recent, cell *out)
{
    sw_value value;
    if (cast->to.kind == SW_INT && sw_parse_int(text, &value.i))
        return give_integer(cast, value.i, out);
    if (cast->to_zone && sw_parse_value(SW_TEMPORAL_TYPE(SW_TIMESTAMP, cast->to.unit), text, &value))
        return from_timestamp(cast, value.i, cast->to.unit, recent, out);
    const bool parsed = sw_parse_value(cast->to, text, &value);
    out->w = cast->high > INT64_MAX ? value.w : value.i;
    return parsed;
}

/* All that needs no memory. */
SW_INLINE bool convert(const sw_cast *cast, cell from, sw_zone_span *recent, cell *out)
{
    *out = from;
    switch (cast->method) {
    case SW_CAST_SAME: return true;
    case SW_CAST_SCALE: return scale(cast, integer_of(cast, from), out);
    case SW_CAST_CLOCK: return change_clock(cast, from.i, recent, out);
    case SW_CAST_TO_BOOL: return to_bool(cast, from, out);
    case SW_CAST_TO_FLOAT: return to_float(cast, integer_of(cast, from), out);
    case SW_CAST_FROM_FLOAT: return from_float(cast, from.f, out);
    case SW_CAST_NARROW_FLOAT: return give_float(cast, from.f, out);
    case SW_CAST_PARSE: return parse(cast, from.s, recent, out);
    case SW_CAST_BYTES:
        return cast->to.kind == SW_STR ? sw_is_utf8(from.s) : from.s.size == cast->to.fixed_size;
    default: return false;
    }
}

bool sw_cast_value(const sw_cast *cast, sw_value from, sw_value *out)
{
    cell result = {0};
    const bool fits = from.is_null || convert(cast, (cell){.w = from.w}, &(sw_zone_span){0}, &result);
    *out = (sw_value){.is_null = from.is_null, .w = result.w};
    return fits;
}

/* ---- Vector loops ---- */

SW_VECTORIZED static bool all_within(const int64_t *values, size_t rows, int64_t low, int64_t high)
{
    int64_t least = low, most = high;
    for (size_t i = 0; i < rows; i++) {
        least = SW_MIN(least, values[i]);
        most = SW_MAX(most, values[i]);
    }
    return least == low && most == high;
}

static bool all_ints_within(const sw_vector *from, size_t rows, sw_wide low, sw_wide high)
{
    return (low <= INT64_MIN && high >= INT64_MAX) ||
           all_within(from->ints, rows, (int64_t)SW_MAX(low, INT64_MIN), (int64_t)SW_MIN(high, INT64_MAX));
}

SW_VECTORIZED static void multiply_ints(const int64_t *restrict from, size_t rows, int64_t factor,
                                        int64_t *restrict to)
{
    for (size_t i = 0; i < rows; i++)
        to[i] = from[i] * factor;
}

SW_VECTORIZED static void ints_to_floats(const int64_t *restrict from, size_t rows, double divisor,
                                         double *restrict to)
{
    for (size_t i = 0; i < rows; i++)
        to[i] = (double)from[i];
    for (size_t i = 0; divisor != 1 && i < rows; i++)
        to[i] /= divisor;
}

SW_VECTORIZED static bool floats_to_ints(const double *restrict from, size_t rows, int64_t *restrict to)
{
    int64_t outside = 0;
    for (size_t i = 0; i < rows; i++) {
        const int64_t inside = fabs(from[i]) < 0x1p63;
        outside |= inside ^ 1;
        to[i] = (int64_t)(inside ? from[i] : 0);
    }
    return !outside;
}

static bool scale_all(const sw_cast *cast, const sw_vector *from, size_t rows, sw_column *space,
                      sw_vector *out)
{
    if (from->storage == SW_BOOLS && space->storage == SW_INTS && cast->up == 1) {
        for (size_t i = 0; i < rows; i++)
            space->ints[i] = from->bools[i];
        return true;
    }
    if (from->storage != SW_INTS || cast->up > INT64_MAX || cast->down > INT64_MAX)
        return false;
    if (cast->down > 1) {
        if (cast->from.kind != SW_TIMESTAMP || cast->mode == SW_CAST_EXACT)
            return false;
        for (size_t i = 0; i < rows; i++)
            space->ints[i] = sw_floor_div(from->ints[i], (int64_t)cast->down);
        return all_ints_within(out, rows, cast->low, cast->high);
    }
    if (!all_ints_within(from, rows, cast->low / cast->up, cast->high / cast->up))
        return false;
    const int64_t factor = (int64_t)cast->up;
    if (space->storage == SW_WIDES) {
        for (size_t i = 0; i < rows; i++)
            space->wides[i] = (sw_wide)from->ints[i] * factor;
    } else if (factor == 1) {
        out->values = from->values;
    } else {
        multiply_ints(from->ints, rows, factor, space->ints);
    }
    return true;
}

static bool convert_all(const sw_cast *cast, const sw_vector *from, size_t rows, sw_column *space,
                        sw_vector *out)
{
    const bool rounds = cast->mode == SW_CAST_ROUNDING;
    switch (cast->method) {
    case SW_CAST_SCALE: return scale_all(cast, from, rows, space, out);
    case SW_CAST_TO_FLOAT:
        if (from->storage != SW_INTS || cast->to.bits != 64 || (!rounds && cast->from.scale))
            return false;
        ints_to_floats(from->ints, rows, cast->ten_to_scale, space->floats);
        return (rounds && !cast->from.scale) ||
               all_ints_within(from, rows, -SW_EXACT_INT_MAX, SW_EXACT_INT_MAX);
    case SW_CAST_FROM_FLOAT:
        return rounds && cast->to.kind == SW_INT && space->storage == SW_INTS &&
               floats_to_ints(from->floats, rows, space->ints) &&
               all_ints_within(out, rows, cast->low, cast->high);
    default: return false;
    }
}

/* ---- Row by row ---- */

typedef struct {
    const sw_cast *cast;
    sw_column *space;
    sw_printer printer;
    sw_zone_span recent;
    sw_heap *scratch; /* For lists; made on first use. */
    sw_buffer text;
    sw_column items, new_items;
} caster;

static sw_status need_scratch(caster *self)
{
    if (self->scratch)
        return SW_OK;
    self->scratch = sw_heap_new(self->space->heap);
    SW_NEED(sw_heap_ctx(self->space->heap), self->scratch);
    self->text.heap = self->scratch;
    if (self->cast->items) {
        sw_column_init(&self->items, self->scratch, sw_storage_of(self->cast->items->from));
        sw_column_init(&self->new_items, self->scratch, sw_storage_of(self->cast->items->to));
    }
    return SW_OK;
}

static sw_status print_bytes(caster *self, sw_str bytes, cell *out)
{
    SW_TRY(need_scratch(self));
    self->text.size = 0;
    SW_TRY(sw_print_value(&self->printer, (sw_value){.s = bytes}, &self->text));
    char *copy = sw_arena_take(&self->space->text, self->text.size);
    SW_NEED(sw_heap_ctx(self->space->heap), copy);
    out->s = (sw_str){memcpy(copy, self->text.data, self->text.size), self->text.size};
    return SW_OK;
}

SW_INLINE sw_status print(caster *self, cell from, cell *out)
{
    const sw_type *type = &self->printer.type;
    if (self->cast->from_storage == SW_STRS)
        return print_bytes(self, from.s, out);
    /* Prints in place, and gives back the room that is left. */
    char *text = sw_arena_take(&self->space->text, SW_PRINT_BYTES), *end;
    SW_NEED(sw_heap_ctx(self->space->heap), text);
    if (type->kind == SW_INT && self->cast->from_storage == SW_INTS)
        end = sw_print_int(text, from.i);
    else
        end = sw_print_scalar(&self->printer, (sw_value){.w = from.w}, text);
    self->space->text.next = end;
    out->s = (sw_str){text, (size_t)(end - text)};
    return SW_OK;
}

static sw_status parse_uuid(caster *self, sw_str text, cell *out, bool *fits)
{
    char *bytes = sw_arena_take(&self->space->text, SW_UUID.fixed_size);
    SW_NEED(sw_heap_ctx(self->space->heap), bytes);
    *fits = sw_parse_uuid(text, bytes);
    out->s = (sw_str){bytes, *fits ? SW_UUID.fixed_size : 0};
    return SW_OK;
}

static sw_status convert_items(caster *self, sw_str list, cell *out, bool *fits)
{
    SW_TRY(need_scratch(self));
    const size_t count = sw_list_length(list);
    SW_TRY(sw_column_start(&self->items, count));
    sw_list_reader reader = sw_list_read(list, self->items.storage);
    sw_value item;
    for (size_t i = 0; sw_list_next(&reader, &item); i++)
        sw_column_set(&self->items, i, 1, item);
    sw_vector items = sw_column_view(&self->items);
    uint32_t misfit;
    SW_TRY(sw_cast_vector(self->cast->items, &items, count, &self->new_items, &items, &misfit));
    *fits = misfit == SW_NO_ROW;
    return sw_list_pack(&items, 0, count, &self->space->text, &out->s);
}

static sw_status report_misfit(const sw_cast *cast, sw_heap *heap, sw_value value)
{
    const char *text = sw_value_text(heap, cast->from, value);
    SW_NEED(sw_heap_ctx(heap), text);
    return sw_fail(sw_heap_ctx(heap), SW_DATA, "the %s value \"%s\" does not fit in %s",
                   sw_type_name(cast->from).text, sw_excerpt(sw_str_of(text)).text,
                   sw_type_name(cast->to).text);
}

SW_INLINE cell load(const sw_vector *from, size_t row)
{
    const size_t width = sw_storage_width(from->storage);
    return (cell){.w = width == 8 ? from->ints[row] : width == 1 ? from->bools[row] : from->wides[row]};
}

SW_INLINE void store(const sw_column *to, size_t row, cell value)
{
    const size_t width = sw_storage_width(to->storage);
    if (width == 8)
        to->ints[row] = value.i;
    else if (width == 1)
        to->bools[row] = value.i & 1;
    else
        to->wides[row] = value.w;
}

static sw_status convert_each(caster *self, const sw_vector *from, size_t rows, uint32_t *misfit)
{
    const sw_cast *cast = self->cast;
    sw_column *space = self->space;
    const cell nothing = space->storage == SW_STRS ? (cell){.s = SW_EMPTY_STR} : (cell){.w = 0};
    for (size_t i = 0; i < rows; i++) {
        const bool is_valid = sw_is_valid(from, i);
        cell result = nothing;
        bool fits = true;
        if (is_valid && cast->method == SW_CAST_PRINT)
            SW_TRY(print(self, load(from, i), &result));
        else if (is_valid && cast->method == SW_CAST_ITEMS)
            SW_TRY(convert_items(self, from->strs[i], &result, &fits));
        else if (is_valid && cast->method == SW_CAST_PARSE && cast->to.is_uuid)
            SW_TRY(parse_uuid(self, from->strs[i], &result, &fits));
        else if (is_valid)
            fits = convert(cast, load(from, i), &self->recent, &result);
        if (!fits && !misfit)
            return report_misfit(cast, space->heap, sw_vector_get(from, i));
        if (!fits)
            *misfit = SW_MIN(*misfit, (uint32_t)i);
        space->has_nulls |= !(space->valid[i] = is_valid && fits);
        store(space, i, result);
    }
    return SW_OK;
}

sw_status sw_cast_vector(const sw_cast *cast, const sw_vector *from, size_t rows, sw_column *space,
                         sw_vector *out, uint32_t *misfit)
{
    const sw_vector source = *from; /* `out` may be `from`. */
    if (misfit)
        *misfit = SW_NO_ROW;
    *out = source;
    if (cast->method == SW_CAST_SAME)
        return SW_OK;
    if (cast->method == SW_CAST_NULLS) {
        SW_TRY(sw_column_fill(space, (sw_value){.is_null = true}, rows));
        *out = sw_column_view(space);
        return SW_OK;
    }
    SW_TRY(sw_column_start(space, rows));
    *out = (sw_vector){.storage = space->storage, .values = space->values, .valid = source.valid};
    if (convert_all(cast, &source, rows, space, out))
        return SW_OK;
    caster self = {.cast = cast, .space = space, .printer = {cast->from, cast->from_zone}};
    const sw_status status = convert_each(&self, &source, rows, misfit);
    sw_heap_free(self.scratch);
    *out = sw_column_view(space);
    return status;
}
