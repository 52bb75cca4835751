/* Slots and type numbers are those of Arrow's Schema.fbs and Message.fbs. Its TimeUnit is numbered as
 * sw_unit is. */
#include "io/parquet/arrow_schema.h"

#include "core/text.h"

enum {
    ARROW_NULL = 1,
    ARROW_INT = 2,
    ARROW_FLOAT = 3,
    ARROW_BINARY = 4,
    ARROW_UTF8 = 5,
    ARROW_BOOL = 6,
    ARROW_DECIMAL = 7,
    ARROW_DATE = 8,
    ARROW_TIME = 9,
    ARROW_TIMESTAMP = 10,
    ARROW_LIST = 12,
    ARROW_FIXED_BINARY = 15,
    ARROW_DURATION = 18,
};
enum { MESSAGE_VERSION, MESSAGE_KIND, MESSAGE_HEADER, MESSAGE_SLOTS };
enum { SCHEMA_FIELDS = 1, SCHEMA_SLOTS };
enum { FIELD_NAME, FIELD_NULLABLE, FIELD_KIND, FIELD_TYPE, FIELD_DICTIONARY, FIELD_CHILDREN, FIELD_SLOTS };
enum { TYPE_UNIT, TYPE_ZONE, TYPE_SLOTS = 3 };
enum { METADATA_V5 = 4, SCHEMA_MESSAGE = 1 };

static const char BASE64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static const uint32_t CONTINUATION = UINT32_MAX;

/* ---- Reading. A position of 0 stands for anything absent, and bytes past the end read as 0. ---- */

static size_t load(sw_str message, size_t at, size_t size)
{
    uint32_t value = 0;
    if (at && at < message.size && size <= message.size - at)
        memcpy(&value, message.data + at, size);
    return value;
}

static size_t follow(sw_str message, size_t at)
{
    const size_t distance = load(message, at, 4);
    return distance ? at + distance : 0;
}

static size_t slot(sw_str message, size_t table, size_t number)
{
    const size_t vtable = table - (size_t)(int32_t)load(message, table, 4), entry = 4 + 2 * number;
    const size_t offset = entry < load(message, vtable, 2) ? load(message, vtable + entry, 2) : 0;
    return offset ? table + offset : 0;
}

static size_t child(sw_str message, size_t table, size_t number)
{
    return follow(message, slot(message, table, number));
}

static size_t item(sw_str message, size_t vector, size_t index)
{
    return index < load(message, vector, 4) ? follow(message, vector + 4 + 4 * index) : 0;
}

static sw_str string_at(sw_str message, size_t at)
{
    const size_t size = load(message, at, 4);
    return size && size <= message.size - at - 4 ? (sw_str){message.data + at + 4, size} : SW_EMPTY_STR;
}

static sw_status refine_value(sw_heap *heap, sw_str message, size_t field, pq_node *node)
{
    const size_t kind = load(message, slot(message, field, FIELD_KIND), 1);
    const size_t type = child(message, field, FIELD_TYPE);
    if (kind == ARROW_DURATION && sw_type_equal(node->value.type, SW_INT64)) {
        const size_t at = slot(message, type, TYPE_UNIT), unit = at ? load(message, at, 2) : SW_MILLIS;
        if (unit <= SW_NANOS)
            node->value.type = SW_TEMPORAL_TYPE(SW_DURATION, (sw_unit)unit);
    } else if (kind == ARROW_TIMESTAMP && (node->value.type.zone || node->value.physical == PQ_INT96)) {
        const sw_str zone = string_at(message, child(message, type, TYPE_ZONE));
        if (zone.size && sw_is_utf8(zone) && !memchr(zone.data, 0, zone.size)) {
            node->value.type.zone = sw_copy_text(heap, zone.data, zone.size);
            SW_NEED(sw_heap_ctx(heap), node->value.type.zone);
        }
    }
    return SW_OK;
}

static sw_status refine_children(sw_heap *heap, sw_str message, size_t fields, const pq_node *parent)
{
    size_t index = 0;
    for (pq_node *node = parent->children; node; node = node->next) {
        const size_t field = item(message, fields, index++);
        const sw_str name = string_at(message, child(message, field, FIELD_NAME));
        if (parent->shape == PQ_STRUCT && !sw_str_equal(name, sw_str_of(node->name)))
            continue;
        size_t children = child(message, field, FIELD_CHILDREN);
        if (node->shape == PQ_MAP) /* Arrow has a struct between a map and its keys. */
            children = child(message, item(message, children, 0), FIELD_CHILDREN);
        if (node->shape == PQ_VALUE)
            SW_TRY(refine_value(heap, message, field, node));
        else
            SW_TRY(refine_children(heap, message, children, node));
    }
    return SW_OK;
}

static size_t decode_base64(sw_str text, char *to)
{
    uint8_t digits[256] = {0};
    for (int i = 0; i < 64; i++)
        digits[(uint8_t)BASE64[i]] = (uint8_t)i;
    size_t size = 0;
    uint32_t pending = 0;
    for (size_t i = 0; i < text.size; i++) {
        pending = pending << 6 | digits[(uint8_t)text.data[i]];
        if (i % 4)
            to[size++] = (char)(pending >> (6 - 2 * (i % 4)));
    }
    return size;
}

sw_status sw_pq_apply_arrow_schema(sw_heap *heap, sw_str base64, pq_node *root)
{
    char *bytes = sw_alloc(heap, base64.size);
    SW_NEED(sw_heap_ctx(heap), bytes);
    const sw_str message = {bytes, decode_base64(base64, bytes)};
    const size_t start = message.size > 4 && sw_load32(bytes) == CONTINUATION ? 8 : 4;
    const size_t schema = child(message, follow(message, start), MESSAGE_HEADER);
    const sw_status status = refine_children(heap, message, child(message, schema, SCHEMA_FIELDS), root);
    sw_free(bytes);
    return status;
}

/* ---- Writing, front to back, into zeroed space. Every slot of a table takes four bytes. ---- */

typedef struct {
    char *bytes;
    size_t size;
} flat_builder;

static size_t reserve(flat_builder *flat, size_t size)
{
    flat->size += sw_round_up(size, 4);
    return flat->size - sw_round_up(size, 4);
}

/* Makes the reference at `from` point to new space. */
static size_t attach(flat_builder *flat, size_t from, size_t size)
{
    const size_t at = reserve(flat, size);
    sw_store32(flat->bytes + from, (uint32_t)(at - from));
    return at;
}

static size_t put_table(flat_builder *flat, size_t from, size_t slots)
{
    const uint16_t sizes[2] = {(uint16_t)(4 + 2 * slots), (uint16_t)(4 + 4 * slots)};
    const size_t vtable = reserve(flat, sizes[0]), table = attach(flat, from, sizes[1]);
    memcpy(flat->bytes + vtable, sizes, sizeof sizes);
    sw_store32(flat->bytes + table, (uint32_t)(table - vtable));
    return table;
}

/* Marks a slot as present, and gives its place. */
static size_t put_slot(flat_builder *flat, size_t table, size_t number, uint32_t value)
{
    const uint16_t offset = (uint16_t)(4 + 4 * number);
    const size_t vtable = table - sw_load32(flat->bytes + table);
    memcpy(flat->bytes + vtable + 4 + 2 * number, &offset, sizeof offset);
    sw_store32(flat->bytes + table + offset, value);
    return table + offset;
}

static void put_string(flat_builder *flat, size_t from, const char *text)
{
    const size_t size = strlen(text), at = attach(flat, from, 4 + size + 1);
    sw_store32(flat->bytes + at, (uint32_t)size);
    memcpy(flat->bytes + at + 4, text, size + 1);
}

/* Gives the place of the first item. */
static size_t put_vector(flat_builder *flat, size_t from, size_t count)
{
    const size_t at = attach(flat, from, 4 + 4 * count);
    sw_store32(flat->bytes + at, (uint32_t)count);
    return at + 4;
}

typedef struct {
    uint32_t kind, slot_count, slots[TYPE_SLOTS];
} arrow_type;

static arrow_type arrow_type_of(sw_type type)
{
    const uint32_t unit = SW_MAX(type.unit, SW_MILLIS);
    switch (type.kind) {
    case SW_NULL: return (arrow_type){.kind = ARROW_NULL};
    case SW_BOOL: return (arrow_type){.kind = ARROW_BOOL};
    case SW_INT: return (arrow_type){ARROW_INT, 2, {type.bits, !type.is_unsigned}};
    case SW_FLOAT: return (arrow_type){ARROW_FLOAT, 1, {type.bits / 32U}};
    case SW_DECIMAL: return (arrow_type){ARROW_DECIMAL, 3, {type.precision, type.scale, 128}};
    case SW_STR: return (arrow_type){.kind = ARROW_UTF8};
    case SW_DATE: return (arrow_type){ARROW_DATE, 1, {0}};
    case SW_TIME: return (arrow_type){ARROW_TIME, 2, {unit, unit == SW_MILLIS ? 32 : 64}};
    case SW_TIMESTAMP: return (arrow_type){ARROW_TIMESTAMP, 1, {unit}};
    case SW_DURATION: return (arrow_type){ARROW_DURATION, 1, {type.unit}};
    case SW_LIST: return (arrow_type){.kind = ARROW_LIST};
    default:
        return type.fixed_size ? (arrow_type){ARROW_FIXED_BINARY, 1, {type.fixed_size}}
                               : (arrow_type){.kind = ARROW_BINARY};
    }
}

static void put_field(flat_builder *flat, size_t from, const char *name, sw_type type)
{
    const arrow_type arrow = arrow_type_of(type);
    const size_t field = put_table(flat, from, FIELD_SLOTS);
    put_string(flat, put_slot(flat, field, FIELD_NAME, 0), name);
    put_slot(flat, field, FIELD_NULLABLE, true);
    put_slot(flat, field, FIELD_KIND, arrow.kind);
    const size_t table = put_table(flat, put_slot(flat, field, FIELD_TYPE, 0), TYPE_SLOTS);
    for (size_t i = 0; i < arrow.slot_count; i++)
        put_slot(flat, table, i, arrow.slots[i]);
    if (type.zone)
        put_string(flat, put_slot(flat, table, TYPE_ZONE, 0), type.zone);
    const size_t children = put_vector(flat, put_slot(flat, field, FIELD_CHILDREN, 0), type.kind == SW_LIST);
    if (type.kind == SW_LIST)
        put_field(flat, children, "element", *type.item);
}

static void put_message(flat_builder *flat, const sw_schema *schema)
{
    const size_t prefix = reserve(flat, 8);
    const size_t message = put_table(flat, reserve(flat, 4), MESSAGE_SLOTS);
    put_slot(flat, message, MESSAGE_VERSION, METADATA_V5);
    put_slot(flat, message, MESSAGE_KIND, SCHEMA_MESSAGE);
    const size_t table = put_table(flat, put_slot(flat, message, MESSAGE_HEADER, 0), SCHEMA_SLOTS);
    const size_t fields = put_vector(flat, put_slot(flat, table, SCHEMA_FIELDS, 0), (size_t)schema->count);
    for (int i = 0; i < schema->count; i++)
        put_field(flat, fields + (size_t)4 * i, schema->fields[i].name, schema->fields[i].type);
    /* Arrow pads to 8 bytes, and a multiple of 3 needs no padding in base64. */
    flat->size = sw_round_up(flat->size, 24);
    sw_store32(flat->bytes + prefix, CONTINUATION);
    sw_store32(flat->bytes + prefix + 4, (uint32_t)flat->size - 8);
}

sw_status sw_pq_write_arrow_schema(const sw_schema *schema, sw_buffer *out)
{
    enum { FIELD_BYTES_MAX = 128 };
    size_t room = (size_t)2 * FIELD_BYTES_MAX;
    bool is_needed = false;
    for (int i = 0; i < schema->count; i++) {
        const sw_field *field = &schema->fields[i];
        const sw_type type = field->type.kind == SW_LIST ? *field->type.item : field->type;
        is_needed |= type.kind == SW_DURATION || type.zone;
        room += (size_t)2 * FIELD_BYTES_MAX + strlen(field->name) + (type.zone ? strlen(type.zone) : 0);
    }
    if (!is_needed)
        return SW_OK;
    flat_builder flat = {sw_alloc(out->heap, room), 0};
    SW_NEED(sw_heap_ctx(out->heap), flat.bytes);
    memset(flat.bytes, 0, room);
    put_message(&flat, schema);
    SW_TRY(sw_buffer_reserve(out, flat.size / 3 * 4));
    for (size_t at = 0; at < flat.size; at += 3) {
        const uint32_t group = __builtin_bswap32(sw_load32(flat.bytes + at));
        for (int shift = 26; shift >= 8; shift -= 6)
            out->data[out->size++] = BASE64[group >> shift & 63];
    }
    sw_free(flat.bytes);
    return SW_OK;
}
