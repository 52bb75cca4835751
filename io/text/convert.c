/* Loops for the column's type read the plain spellings, short ones first, and list the rows that they missed.
 * Those go one by one through the evidence, which says whether they are null, spelled another way, or of
 * another type. */
#include "io/text/convert.h"

#include <strings.h>

#include "core/list.h"
#include "io/text/json.h"
#include "io/text/plain_values.h"
#include "io/text/short_values.h"
#include "io/text/spelling.h"

typedef enum { BOOLS, INTS, FLOATS, DATES, MICROS, NANOS, OTHERS } plain_kind;

_Static_assert((int)SW_TILE_ROWS <= (int)SW_SHORT_ROWS, "a tile is read in one call");

typedef struct {
    sw_short_texts from;
    void *values;
    char mark;
    bool has_offset;
} plain_task;

static size_t read_short(plain_kind kind, const plain_task *task)
{
    const sw_short_texts *from = &task->from;
    switch (kind) {
    case INTS: return sw_read_short_ints(from, task->values);
    case FLOATS: return sw_read_short_floats(from, task->mark, task->values);
    case DATES: return sw_read_short_dates(from, task->values);
    case MICROS: return sw_read_short_timestamps(from, task->has_offset, task->values);
    default: return sw_select(from->valid, from->rows, from->missed);
    }
}

/* Tries the rows that are still missed. `kind` is a constant at each call. */
SW_INLINE size_t read_each(plain_kind kind, plain_task task, size_t count)
{
    sw_recent_date recent = SW_NO_RECENT_DATE;
    int64_t *ints = task.values;
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t row = task.from.missed[i];
        const sw_str text = task.from.texts[row];
        bool is_read = false;
        switch (kind) {
        case BOOLS: is_read = sw_read_plain_bool(text, (uint8_t *)task.values + row); break;
        case INTS: is_read = sw_read_plain_int(text, &ints[row]); break;
        case FLOATS: is_read = sw_read_plain_float(text, task.mark, (double *)task.values + row); break;
        default:
            is_read =
                sw_read_plain_timestamp(text, kind == NANOS ? 9 : 6, task.has_offset, &recent, &ints[row]);
        }
        if (SW_UNLIKELY(!is_read))
            task.from.missed[left++] = row;
    }
    return left;
}

SW_VECTORIZED static size_t read_plain(plain_kind kind, const plain_task *task)
{
    const size_t count = read_short(kind, task);
    switch (kind) {
    case BOOLS: return read_each(BOOLS, *task, count);
    case INTS: return read_each(INTS, *task, count);
    case FLOATS: return read_each(FLOATS, *task, count);
    case MICROS: return read_each(MICROS, *task, count);
    case NANOS: return read_each(NANOS, *task, count);
    default: return count;
    }
}

SW_INLINE bool read_ordered(sw_str text, sw_type type, bool day_first, int64_t *value)
{
    sw_spelled_time time = {0};
    const size_t size = sw_read_ordered_date(text, day_first, &time.days);
    *value = time.days;
    if (!size || type.kind == SW_DATE)
        return size && size == text.size;
    return text.size > size && text.data[size] == ' ' &&
           sw_parse_clock((sw_str){text.data + size + 1, text.size - size - 1}, &time) &&
           sw_spelled_time_value(&time, type, value);
}

/* Once a column's order of day and month is proven, such dates need no more evidence. */
static size_t read_ordered_dates(const sw_text_converter *self, const plain_task *task, size_t count)
{
    const sw_type type = self->column->reading.type;
    const sw_notation order = sw_evidence_order(&self->columns->rules, self->column->values);
    if (!order || (type.kind != SW_DATE && type.kind != SW_TIMESTAMP) || type.zone)
        return count;
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t row = task->from.missed[i];
        if (!read_ordered(task->from.texts[row], type, order == SW_AS_DAY_FIRST,
                          (int64_t *)task->values + row))
            task->from.missed[left++] = row;
    }
    return left;
}

/* What stands under a null has no meaning, but it must not depend on the bytes around the field. */
SW_VECTORIZED static void clear_nulls(const uint8_t *restrict valid, size_t rows, uint64_t *restrict values)
{
    for (size_t row = 0; row < rows; row++)
        values[row] &= -(uint64_t)valid[row];
}

static plain_kind plain_kind_of(const sw_reading *reading)
{
    const sw_type type = reading->type;
    if (reading->notation == SW_AS_FORMAT)
        return OTHERS;
    switch (type.kind) {
    case SW_BOOL: return BOOLS;
    case SW_INT: return type.bits == 64 && !type.is_unsigned ? INTS : OTHERS;
    case SW_FLOAT: return type.bits == 64 ? FLOATS : OTHERS;
    case SW_DATE: return DATES;
    case SW_TIMESTAMP: return type.unit == SW_MICROS ? MICROS : type.unit == SW_NANOS ? NANOS : OTHERS;
    default: return OTHERS;
    }
}

static bool read_given_bool(sw_str text, sw_value *value)
{
    static const char *const words[] = {"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"};
    for (size_t i = 0; i < SW_COUNT(words); i++) {
        value->i = (int64_t)(i % 2);
        if (text.size == strlen(words[i]) && strncasecmp(text.data, words[i], text.size) == 0)
            return true;
    }
    return false;
}

static bool read_number(const sw_reading *reading, sw_str text, sw_origin origin, sw_value *value)
{
    sw_plain_number number;
    /* NaN and inf end in a letter. */
    if (origin == SW_IN_CSV && text.size && text.data[text.size - 1] < 'A') {
        if (!sw_spell_out_number(text, reading->notation == SW_AS_COMMA ? ',' : '.', &number))
            return false;
        text = (sw_str){number.text, number.size};
    }
    if (sw_parse_value(reading->type, text, value))
        return true;
    /* A column of ints with nulls is often saved as 5.0. */
    char digits[SW_PRINT_BYTES];
    return reading->type.kind == SW_INT && sw_parse_value(SW_DECIMAL_TYPE(18, 0), text, value) &&
           sw_parse_value(reading->type, (sw_str){digits, (size_t)(sw_print_int(digits, value->i) - digits)},
                          value);
}

static bool spell_out_time(const sw_text_rules *rules, sw_notation notation, sw_str text,
                           sw_spelled_time *time)
{
    sw_spelled_date date;
    if (notation == SW_AS_FORMAT)
        return sw_spell_out_by_format(text, rules->options->date_format, rules->date_format, time);
    if (!sw_spell_out_date(text, &date) || date.has_short_year ||
        (rules->options->date_format && date.orders_differ))
        return false;
    *time = notation == SW_AS_DAY_FIRST ? date.as_day_first : date.as_month_first;
    return notation == SW_AS_DAY_FIRST ? date.day_first : date.month_first;
}

static bool read_time(const sw_text_converter *self, const sw_reading *reading, sw_str text, sw_value *value)
{
    sw_spelled_time time;
    if (!spell_out_time(&self->columns->rules, reading->notation, text, &time))
        return false;
    if (self->zone && !time.has_offset) {
        const int64_t wall_clock = time.days * SW_DAY_SECONDS + time.nanos / SW_SECOND_NANOS;
        const sw_zone_instants instants = sw_zone_resolve(self->zone, wall_clock, &(sw_zone_span){0});
        if (instants.is_skipped)
            return false;
        time.offset = (int32_t)(wall_clock - instants.earliest);
    }
    return sw_spelled_time_value(&time, reading->type, &value->i);
}

static bool read_spelled(const sw_text_converter *self, const sw_reading *reading, sw_str text,
                         sw_origin origin, sw_value *value)
{
    switch (reading->type.kind) {
    case SW_BOOL: return read_given_bool(sw_trim(text), value);
    case SW_INT:
    case SW_FLOAT:
    case SW_DECIMAL: return read_number(reading, sw_trim(text), origin, value);
    case SW_DATE:
    case SW_TIMESTAMP: return read_time(self, reading, sw_trim(text), value);
    default: return sw_parse_value(reading->type, text, value);
    }
}

typedef enum { IS_READ, IS_UNREADABLE, DISPROVES } verdict;

static bool changes_reading(const sw_text_rules *rules, sw_evidence known, sw_evidence value,
                            const sw_type *given)
{
    const sw_evidence merged = sw_evidence_merge(known, value, given);
    if (sw_evidence_equal(merged, known))
        return false;
    const sw_reading before = sw_decide(rules, known, given), after = sw_decide(rules, merged, given);
    return before.notation != after.notation || before.doubt != after.doubt ||
           before.type.kind != after.type.kind || before.type.unit != after.type.unit;
}

/* Some readings need no evidence for a text that they can read. */
static bool read_at_once(const sw_text_converter *self, const sw_reading *reading, sw_str text,
                         sw_value *value)
{
    if (reading->notation == SW_AS_FORMAT)
        return read_time(self, reading, text, value);
    const bool is_text = reading->type.kind == SW_STR || reading->type.kind == SW_BINARY;
    return (is_text || (self->column->given && reading->notation <= SW_AS_POINT)) &&
           sw_parse_value(reading->type, text, value);
}

static verdict read_scalar(const sw_text_converter *self, bool is_item, sw_str text, sw_origin origin,
                           sw_value *value)
{
    const sw_text_column *column = self->column;
    const sw_text_rules *rules = &self->columns->rules;
    const sw_reading *reading = is_item ? &column->item_reading : &column->reading;
    if (read_at_once(self, reading, text, value))
        return IS_READ;
    const sw_evidence evidence = sw_evidence_of(rules, text, origin);
    *value = (sw_value){.is_null = !sw_evidence_has_value(evidence), .w = 0};
    if (changes_reading(rules, is_item ? column->items : column->values, evidence,
                        column->given ? &reading->type : NULL))
        return DISPROVES;
    return value->is_null || read_spelled(self, reading, text, origin, value) ? IS_READ : IS_UNREADABLE;
}

/* A JSON value as it stands in the line. */
static sw_status read_token(const sw_text_converter *self, bool is_item, sw_str token, sw_arena *arena,
                            sw_value *value, verdict *result)
{
    const bool is_string = token.data[0] == '"';
    if (is_string)
        SW_TRY(sw_json_string_text(token, arena, &token));
    *value = (sw_value){.is_null = true, .w = 0};
    *result = IS_READ;
    if ((!is_string && token.data[0] == 'n') || sw_is_listed_null(self->columns->rules.options, token))
        return SW_OK;
    const bool is_nested = !is_string && (token.data[0] == '[' || token.data[0] == '{');
    if (is_nested && !self->column->given)
        *result = DISPROVES;
    else
        *result = read_scalar(self, is_item, token, is_string ? SW_JSON_STRING : SW_JSON_BARE, value);
    return SW_OK;
}

/* Word by word, as the value was just written: one wide load of it would stall. */
SW_INLINE void store_value(void *to, size_t width, const sw_value *value)
{
    if (width == 1)
        *(uint8_t *)to = (uint8_t)value->i;
    else
        sw_store64(to, (uint64_t)value->i);
    if (width == sizeof value->s)
        sw_store64((char *)to + 8, value->s.size);
}

static sw_status read_item(const sw_text_converter *self, plain_kind kind, sw_str item, sw_arena *arena,
                           sw_value *value, verdict *result)
{
    if (self->columns->rules.options->null_value_count)
        return read_token(self, true, item, arena, value, result);
    if (self->column->item_reading.type.kind == SW_STR && item.data[0] == '"')
        return sw_json_string_text(item, arena, &value->s);
    if (kind == INTS ? sw_read_plain_int(item, &value->i)
                     : kind == FLOATS && sw_read_plain_float(item, '.', &value->f))
        return SW_OK;
    return read_token(self, true, item, arena, value, result);
}

static sw_status read_items(const sw_text_converter *self, sw_str text, sw_arena *arena, sw_buffer *scratch,
                            sw_str *list, verdict *result)
{
    const plain_kind kind = plain_kind_of(&self->column->item_reading);
    const size_t width = sw_storage_width(self->item_storage);
    size_t most = 1, count = 0;
    for (size_t i = 0; i < text.size; i++)
        most += text.data[i] == ',';
    char *values = sw_buffer_scratch(scratch, most * (width + 1));
    SW_NEED(sw_heap_ctx(scratch->heap), values);
    uint8_t *valid = (uint8_t *)values + most * width;
    sw_str item;
    *result = IS_READ;
    for (const char *at = text.data; *result == IS_READ && sw_json_next_item(&at, &item); count++) {
        sw_value value = {.w = 0};
        SW_TRY(read_item(self, kind, item, arena, &value, result));
        store_value(values + count * width, width, &value);
        valid[count] = !value.is_null;
    }
    const sw_vector items = {.storage = self->item_storage, .values = values, .valid = valid};
    return *result == IS_READ ? sw_list_pack(&items, 0, count, arena, list) : SW_OK;
}

/* In CSV nothing has checked the list, and no line end need follow it. */
static sw_status check_list(sw_str *text, sw_arena *arena, bool *is_list)
{
    char *copy = sw_arena_take(arena, text->size + 1);
    SW_NEED(sw_heap_ctx(arena->heap), copy);
    *(char *)mempcpy(copy, text->data, text->size) = '\0';
    text->data = copy;
    *is_list = *copy == '[' && sw_json_skip_value(copy, '\0') == copy + text->size;
    return SW_OK;
}

static sw_status read_list(const sw_text_converter *self, sw_str text, sw_arena *arena, sw_buffer *scratch,
                           sw_value *value, verdict *result)
{
    bool is_list = text.data[0] == '[';
    if (!self->is_json)
        SW_TRY(check_list(&text, arena, &is_list));
    *value = (sw_value){.is_null = !is_list, .s = SW_EMPTY_STR};
    if (!is_list) {
        const bool is_null = !self->is_json && sw_is_null_word(&self->columns->rules, text);
        *result = is_null ? IS_READ : self->column->given ? IS_UNREADABLE : DISPROVES;
        return SW_OK;
    }
    return read_items(self, text, arena, scratch, &value->s, result);
}

static sw_status flaw_row(const sw_text_converter *self, sw_text_tile *tile, size_t row, sw_str text,
                          verdict result)
{
    const sw_type type = self->column->reading.type;
    const sw_excerpt_text name = sw_excerpt(sw_str_of(self->name)), shown = sw_excerpt(text);
    const char *quote = self->is_json && !sw_takes_json_strings(type) ? "" : "\"";
    if (result == DISPROVES && !self->columns->is_complete)
        return sw_tile_flaw(tile, row, true, "column \"%s\" holds %s%s%s, unlike the %s values before it",
                            name.text, quote, shown.text, quote, sw_type_name(type).text);
    const char *other_fix = type.kind == SW_DATE ? "give date_format="
                            : type.kind == SW_TIMESTAMP
                                ? "give date_format=, or for offsets the type timestamp(us, UTC)"
                                : "name the value in null_values=";
    return sw_tile_flaw(tile, row, false,
                        "column \"%s\" holds %s%s%s, which is no %s; change its type in schema=, or %s",
                        name.text, quote, shown.text, quote, sw_type_name(type).text, other_fix);
}

static sw_status read_missed(const sw_text_converter *self, sw_str text, sw_column *out, sw_buffer *items,
                             sw_value *value, verdict *result)
{
    const sw_type type = self->column->reading.type;
    if (type.kind == SW_LIST)
        return read_list(self, text, &out->text, items, value, result);
    if (self->is_json && !sw_takes_json_strings(type))
        return read_token(self, false, text, &out->text, value, result);
    *result = read_scalar(self, false, text, self->is_json ? SW_JSON_STRING : SW_IN_CSV, value);
    return SW_OK;
}

sw_status sw_convert_texts(const sw_text_converter *self, sw_text_tile *tile, const sw_str *texts,
                           sw_column *out, size_t first, sw_buffer *items)
{
    const sw_reading *reading = &self->column->reading;
    const sw_scan_options *options = self->columns->rules.options;
    uint8_t *valid = out->valid + first;
    for (size_t row = 0; options->null_value_count && row < tile->rows; row++)
        valid[row] &= !sw_is_listed_null(options, texts[row]);
    if (reading->type.kind == SW_STR)
        return SW_OK;

    const size_t width = sw_storage_width(out->storage);
    const plain_kind kind = plain_kind_of(reading);
    uint32_t missed[SW_TILE_ROWS + SW_SLACK];
    const plain_task task = {{texts, valid, tile->rows, missed},
                             out->bools + first * width,
                             reading->notation == SW_AS_COMMA && !self->is_json ? ',' : '.',
                             reading->type.zone};
    if ((kind == OTHERS || kind == BOOLS) && out->storage != SW_STRS)
        memset(task.values, 0, tile->rows * width);
    const size_t count = read_ordered_dates(self, &task, read_plain(kind, &task));
    sw_str previous = {sw_zeros, SIZE_MAX};
    sw_value value = {.w = 0};
    verdict result = IS_READ;
    for (size_t i = 0; i < count; i++) {
        const size_t row = missed[i];
        const sw_str text = texts[row];
        if (!sw_str_equal_padded(text, previous))
            SW_TRY(read_missed(self, text, out, items, &value, &result));
        previous = text;
        if (result != IS_READ)
            SW_TRY(flaw_row(self, tile, row, text, result));
        else if ((valid[row] = !value.is_null))
            store_value(out->bools + (first + row) * width, width, &value);
    }
    if (width == sizeof(uint64_t))
        clear_nulls(valid, tile->rows, task.values);
    return SW_OK;
}
