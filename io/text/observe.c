#include "io/text/observe.h"

#include <stdlib.h>

#include "io/text/json.h"
#include "io/text/plain_values.h"

/* Nanoseconds reach this far to each side of 1970. */
static const int64_t NEAR_DAYS = 106000;

/* Whether the text is a plain value that would add nothing to the evidence. */
static bool is_expected(const sw_text_rules *rules, const sw_reading *reading, sw_evidence evidence,
                        sw_str text, sw_origin origin)
{
    const bool is_typed = origin != SW_JSON_STRING, is_iso = reading->notation != SW_AS_FORMAT;
    sw_recent_date recent = SW_NO_RECENT_DATE;
    int64_t whole = 0;
    double real = 0;
    uint8_t truth = 0;
    switch (reading->type.kind) {
    case SW_BOOL: return is_typed && sw_read_plain_bool(text, &truth);
    case SW_INT: return is_typed && text.size < 16 && sw_read_plain_int(text, &whole);
    case SW_FLOAT:
        return is_typed && evidence.ruled_out & (SW_AS_POINT | SW_AS_COMMA) &&
               sw_read_plain_float(text, reading->notation == SW_AS_COMMA ? ',' : '.', &real);
    case SW_DATE:
        if (sw_evidence_order(rules, evidence) && text.size &&
            sw_read_ordered_date(text, reading->notation == SW_AS_DAY_FIRST, &whole) == text.size)
            return llabs(whole) < NEAR_DAYS;
        return is_iso && text.size == 10 && sw_read_plain_date(text.data, &recent) &&
               llabs(recent.days) < NEAR_DAYS;
    case SW_TIMESTAMP:
        return is_iso &&
               sw_read_plain_timestamp(text, reading->type.unit == SW_NANOS ? 9 : 6, reading->type.zone,
                                       &recent, &whole) &&
               llabs(recent.days) < NEAR_DAYS;
    default: return false;
    }
}

/* Whether a value, taken alone, could be read in two ways. */
static bool has_two_readings(const sw_text_rules *rules, sw_evidence value)
{
    sw_text_rules unproven = *rules;
    unproven.proven = SW_AS_POINT | SW_AS_COMMA;
    const sw_doubt doubt = sw_decide(&unproven, value, NULL).doubt;
    return doubt != SW_NO_DOUBT && doubt != SW_ONLY_NULL_WORDS;
}

static sw_status bear_witness(sw_heap *heap, sw_text_tile *tile, size_t row, sw_str text, sw_witness *witness)
{
    witness->place = sw_format(heap, "%s:%lld", tile->path, (long long)sw_tile_line(tile, row));
    witness->text = sw_format(heap, "%s", sw_excerpt(text).text);
    SW_NEED(sw_heap_ctx(heap), witness->place && witness->text);
    return SW_OK;
}

static sw_status add_value(sw_text_columns *columns, sw_text_column *column, bool is_item, sw_str text,
                           sw_origin origin, sw_text_tile *tile, size_t row)
{
    sw_evidence *evidence = is_item ? &column->items : &column->values;
    const sw_type *given = is_item && column->given ? column->given->item : column->given;
    if (sw_evidence_is_final(*evidence, given) ||
        is_expected(&columns->rules, is_item ? &column->item_reading : &column->reading, *evidence, text,
                    origin) ||
        sw_is_listed_null(columns->rules.options, text))
        return SW_OK;
    const sw_evidence value = sw_evidence_of(&columns->rules, text, origin);
    const sw_evidence merged = sw_evidence_merge(*evidence, value, given);
    if (sw_evidence_equal(merged, *evidence))
        return SW_OK;
    const bool was_typed = column->reading.notation != SW_AS_TEXT;
    *evidence = merged;
    sw_text_column_decide(&columns->rules, column);
    if (was_typed && sw_evidence_is_final(merged, NULL))
        return bear_witness(columns->heap, tile, row, text, &column->stray);
    if (!column->doubtful.place && has_two_readings(&columns->rules, value))
        return bear_witness(columns->heap, tile, row, text, &column->doubtful);
    return SW_OK;
}

sw_status sw_observe(sw_text_columns *columns, sw_text_column *column, sw_str text, sw_origin origin,
                     sw_text_tile *tile, size_t row)
{
    return add_value(columns, column, false, text, origin, tile, row);
}

static void add_shape(const sw_text_rules *rules, sw_text_column *column, bool is_list)
{
    sw_evidence shape;
    sw_evidence_of_type(SW_TYPE(is_list ? SW_LIST : SW_STR), &shape);
    const sw_evidence merged = sw_evidence_merge(column->values, shape, column->given);
    if (sw_evidence_equal(merged, column->values))
        return;
    column->values = merged;
    sw_text_column_decide(rules, column);
}

static sw_status add_scalar(sw_text_columns *columns, sw_text_column *column, bool is_item, sw_str token,
                            sw_arena *arena, sw_text_tile *tile, size_t row)
{
    const bool is_string = token.data[0] == '"';
    if (is_string)
        SW_TRY(sw_json_string_text(token, arena, &token));
    return add_value(columns, column, is_item, token, is_string ? SW_JSON_STRING : SW_JSON_BARE, tile, row);
}

sw_status sw_observe_json(sw_text_columns *columns, sw_text_column *column, sw_str token, sw_arena *arena,
                          sw_text_tile *tile, size_t row)
{
    if (sw_evidence_is_final(column->values, column->given))
        return SW_OK;
    if (token.data[0] != '[' && token.data[0] != '{')
        return add_scalar(columns, column, false, token, arena, tile, row);
    add_shape(&columns->rules, column, token.data[0] == '[');
    sw_str item;
    for (const char *at = token.data;
         column->reading.type.kind == SW_LIST && *at != '{' && sw_json_next_item(&at, &item);) {
        if (item.data[0] == '[' || item.data[0] == '{')
            add_shape(&columns->rules, column, false);
        else if (item.data[0] != 'n')
            SW_TRY(add_scalar(columns, column, true, item, arena, tile, row));
    }
    return SW_OK;
}
