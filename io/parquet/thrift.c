#include "io/parquet/thrift.h"

#include "core/codec/varint.h"

enum { SKIP_DEPTH_MAX = 32, ID_STEP_MAX = 15, LONG_LIST = 15 };

thrift_reader sw_thrift_in_memory(sw_str bytes, uint64_t offset)
{
    const uint64_t end = offset + bytes.size;
    return (thrift_reader){.at = bytes.data, .end = bytes.data + bytes.size, .end_offset = end, .limit = end};
}

thrift_reader sw_thrift_in_file(pq_window *window, uint64_t offset, uint64_t limit, size_t ahead)
{
    return (thrift_reader){sw_zeros, sw_zeros, window, offset, SW_MAX(limit, offset), ahead, false};
}

static bool fail(thrift_reader *in)
{
    in->end_offset = in->limit = sw_thrift_offset(in);
    in->end = in->at;
    in->failed = true;
    return false;
}

static uint64_t bytes_left(const thrift_reader *in)
{
    return in->limit - sw_thrift_offset(in);
}

static bool refill(thrift_reader *in, uint64_t size)
{
    if (!in->window || size > bytes_left(in))
        return fail(in);
    const uint64_t offset = sw_thrift_offset(in);
    const char *bytes = sw_pq_fetch(in->window, offset, size, in->ahead);
    if (!bytes)
        return fail(in);
    in->end_offset = SW_MIN(in->window->start + in->window->bytes.size, in->limit);
    in->at = bytes;
    in->end = bytes + (in->end_offset - offset);
    return true;
}

SW_INLINE bool need(thrift_reader *in, uint64_t size)
{
    return SW_LIKELY(size <= (size_t)(in->end - in->at)) || refill(in, size);
}

SW_INLINE uint8_t read_byte(thrift_reader *in)
{
    return need(in, 1) ? (uint8_t)*in->at++ : 0;
}

SW_INLINE uint64_t read_varint(thrift_reader *in)
{
    if (SW_UNLIKELY(in->end - in->at < SW_VARINT_BYTES))
        need(in, SW_MIN(bytes_left(in), SW_VARINT_BYTES));
    uint64_t value;
    return sw_read_varint(&in->at, in->end, &value) ? value : fail(in);
}

SW_INLINE bool next_field(thrift_reader *in, thrift_field *field)
{
    const uint8_t byte = read_byte(in);
    if (!byte)
        return false;
    field->type = byte & 15;
    field->id = (int16_t)(byte >> 4 ? field->id + (byte >> 4) : sw_unzigzag(read_varint(in)));
    return true;
}

bool sw_thrift_next(thrift_reader *in, thrift_field *field)
{
    return next_field(in, field);
}

int64_t sw_thrift_int(thrift_reader *in, int type)
{
    if (type >= THRIFT_I16 && type <= THRIFT_I64)
        return sw_unzigzag(read_varint(in));
    return type == THRIFT_BYTE ? (int8_t)read_byte(in) : fail(in);
}

int64_t sw_thrift_size(thrift_reader *in, int type, int64_t most)
{
    const int64_t value = sw_thrift_int(in, type);
    return value >= 0 && value <= most ? value : fail(in);
}

bool sw_thrift_bool(thrift_reader *in, int type)
{
    return type == THRIFT_TRUE || (type != THRIFT_FALSE && fail(in));
}

sw_str sw_thrift_binary(thrift_reader *in, int type)
{
    const uint64_t size = type == THRIFT_BINARY ? read_varint(in) : fail(in);
    if (!size || !need(in, size))
        return SW_EMPTY_STR;
    in->at += size;
    return (sw_str){in->at - size, size};
}

size_t sw_thrift_list(thrift_reader *in, int type, int *item_type)
{
    const uint8_t byte = type == THRIFT_LIST || type == THRIFT_SET ? read_byte(in) : fail(in);
    const uint64_t count = byte >> 4 == LONG_LIST ? read_varint(in) : byte >> 4;
    /* As an item, a bool takes a byte. */
    *item_type = (byte & 15) <= THRIFT_FALSE ? THRIFT_BYTE : byte & 15;
    return count <= bytes_left(in) ? count : fail(in);
}

size_t sw_thrift_structs(thrift_reader *in, int type)
{
    int item_type;
    const size_t count = sw_thrift_list(in, type, &item_type);
    return !count || item_type == THRIFT_STRUCT ? count : fail(in);
}

thrift_field sw_thrift_struct(thrift_reader *in, int type)
{
    if (type != THRIFT_STRUCT)
        fail(in);
    return (thrift_field){0};
}

static void skip_bytes(thrift_reader *in, uint64_t size)
{
    if (size <= (size_t)(in->end - in->at)) {
        in->at += size;
    } else if (size <= bytes_left(in)) {
        in->end_offset = sw_thrift_offset(in) + size;
        in->at = in->end;
    } else {
        fail(in);
    }
}

static void skip_nested(thrift_reader *in, int type, int depth);

SW_INLINE void skip(thrift_reader *in, int type, int depth)
{
    switch (type) {
    case THRIFT_TRUE:
    case THRIFT_FALSE: break;
    case THRIFT_BYTE: skip_bytes(in, 1); break;
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64: read_varint(in); break;
    case THRIFT_DOUBLE: skip_bytes(in, 8); break;
    case THRIFT_UUID: skip_bytes(in, 16); break;
    case THRIFT_BINARY: skip_bytes(in, read_varint(in)); break;
    default: skip_nested(in, type, depth + 1);
    }
}

static void skip_map(thrift_reader *in, int depth)
{
    uint64_t count = read_varint(in);
    const uint8_t types = count ? read_byte(in) : 0;
    for (; count && !in->failed; count--) {
        skip(in, SW_MAX(types >> 4, THRIFT_BYTE), depth);
        skip(in, SW_MAX(types & 15, THRIFT_BYTE), depth);
    }
}

static void skip_nested(thrift_reader *in, int type, int depth)
{
    if (depth > SKIP_DEPTH_MAX) {
        fail(in);
    } else if (type == THRIFT_STRUCT) {
        for (thrift_field field = {0}; next_field(in, &field);)
            skip(in, field.type, depth);
    } else if (type == THRIFT_MAP) {
        skip_map(in, depth);
    } else {
        int item_type;
        for (size_t count = sw_thrift_list(in, type, &item_type); count && !in->failed; count--)
            skip(in, item_type, depth);
    }
}

void sw_thrift_skip(thrift_reader *in, int type)
{
    skip(in, type, 0);
}

/* Writes a field's header, and gives room for a varint and `extra` bytes; NULL after a failure. */
static char *start_value(thrift_writer *out, int id, int type, size_t extra)
{
    if (out->status == SW_OK)
        out->status = sw_buffer_reserve(out->out, (size_t)3 * SW_VARINT_BYTES + extra);
    if (out->status != SW_OK)
        return NULL;
    char *to = out->out->data + out->out->size;
    if (!id)
        return to;
    const int step = id - out->last_id[out->depth];
    out->last_id[out->depth] = id;
    const bool is_near = step > 0 && step <= ID_STEP_MAX;
    *to++ = (char)(is_near ? step << 4 | type : type);
    return is_near ? to : sw_put_signed(to, id);
}

static void end_value(thrift_writer *out, const char *end)
{
    if (end)
        out->out->size = (size_t)(end - out->out->data);
}

void sw_thrift_put_int(thrift_writer *out, int id, int type, int64_t value)
{
    char *to = start_value(out, id, type, 0);
    if (to && type == THRIFT_BYTE)
        *to++ = (char)value;
    else if (to)
        to = sw_put_signed(to, value);
    end_value(out, to);
}

void sw_thrift_put_bool(thrift_writer *out, int id, bool value)
{
    end_value(out, start_value(out, id, value ? THRIFT_TRUE : THRIFT_FALSE, 0));
}

void sw_thrift_put_binary(thrift_writer *out, int id, sw_str bytes)
{
    char *to = start_value(out, id, THRIFT_BINARY, bytes.size);
    if (to)
        end_value(out, mempcpy(sw_put_varint(to, bytes.size), bytes.data, bytes.size));
}

void sw_thrift_put_list(thrift_writer *out, int id, int item_type, size_t count)
{
    char *to = start_value(out, id, THRIFT_LIST, 0);
    if (!to)
        return;
    *to++ = (char)(SW_MIN(count, LONG_LIST) << 4 | (size_t)item_type);
    end_value(out, count < LONG_LIST ? to : sw_put_varint(to, count));
}

void sw_thrift_begin(thrift_writer *out, int id)
{
    end_value(out, start_value(out, id, THRIFT_STRUCT, 0));
    out->last_id[++out->depth] = 0;
}

void sw_thrift_end(thrift_writer *out)
{
    sw_thrift_put_int(out, 0, THRIFT_BYTE, 0);
    out->depth -= out->depth > 0;
}
