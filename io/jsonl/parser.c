/* Splits JSON Lines into the tokens of its columns. Rows mostly repeat their keys, so the parser remembers
 * what followed each key last time, from the comma to the colon, and takes the next key with one comparison.
 */
#include "io/jsonl/parser.h"

#include "core/text.h"
#include "io/jsonl/marks.h"
#include "io/text/convert.h"
#include "io/text/json.h"
#include "io/text/match.h"
#include "io/text/observe.h"

enum {
    TOP = -1,
    NO_KEY = -1,
    TILE_TOKENS_MAX = 32 * 1024,
    /* An object is a map, and stays JSON text, if it has this many keys and each row has few of them. */
    MAP_KEYS_MIN = 200,
    MAP_SPARSITY = 8,
};

/* The bytes that led to a key last time. Zeroed, it matches nothing. */
typedef struct {
    uint64_t words[2], masks[2]; /* The first 16. */
    int context;                 /* From context_of. */
    int key;
    uint8_t size;
    char rest[39];
} shortcut;

/* A key may be reached from inside its parent, or under its dotted name at the top. */
SW_INLINE int context_of(int parent)
{
    return parent - TOP + 1;
}

SW_INLINE bool can_take(const shortcut *path, const char *at, int parent)
{
    const uint64_t differs = ((sw_load64(at) & path->masks[0]) ^ path->words[0]) |
                             ((sw_load64(at + 8) & path->masks[1]) ^ path->words[1]);
    if (differs | (unsigned)(path->context ^ context_of(parent)))
        return false;
    return path->size <= 16 ||
           sw_str_equal_padded((sw_str){at + 16, path->size - 16U}, (sw_str){path->rest, path->size - 16U});
}

static void learn(shortcut *path, sw_str text, int parent, int key)
{
    if (text.size > 16 + sizeof path->rest)
        return;
    const size_t after_8 = text.size - SW_MIN(text.size, 8), after_16 = text.size - SW_MIN(text.size, 16);
    *path =
        (shortcut){.words = {sw_load_prefix(text.data, text.size), sw_load_prefix(text.data + 8, after_8)},
                   .masks = {sw_first_bits(8 * text.size), sw_first_bits(8 * after_8)},
                   .context = context_of(parent),
                   .key = key,
                   .size = (uint8_t)text.size};
    memcpy(path->rest, text.data + 16, after_16);
}

/* One for each column. */
typedef struct {
    shortcut after, inside;
    int place; /* Among the wanted ones. The others share one more. */
    bool keeps_objects, is_hidden;
} key_state;

/* A value, as it stands in the block. */
typedef struct {
    uint32_t start, size;
} token;

typedef struct {
    int key;
    sw_str text;
} member;

typedef struct {
    sw_heap *heap;
    const sw_text_columns *columns;
    const int *wanted;
    int wanted_count;
    sw_buffer keys;
    shortcut first;
    sw_buffer name;

    size_t tile_rows;
    token *tokens; /* tile_rows for each place. */
    bool has_escapes;
    sw_json_marks marks;

    /* Of one call. */
    sw_text_tile *tile;
    size_t most_rows;
    sw_status status;
    const char *mistake_at, *mistake;

    /* While it observes. */
    sw_text_columns *growing;
    sw_buffer members; /* Of the row. */
    sw_arena scratch;
} jsonl_parser;

static key_state *key_at(const jsonl_parser *self, int key)
{
    return (key_state *)self->keys.data + key;
}

static sw_status add_key_states(jsonl_parser *self)
{
    for (size_t key = self->keys.size / sizeof(key_state); key < (size_t)self->columns->names->count; key++) {
        const sw_text_column *column = &self->columns->at[key];
        const key_state state = {.place = self->wanted_count,
                                 .keeps_objects = column->keeps_objects,
                                 .is_hidden = column->is_hidden};
        SW_TRY(sw_buffer_append(&self->keys, &state, sizeof state));
    }
    return SW_OK;
}

static size_t tile_rows_for(int count)
{
    return SW_CLAMP(TILE_TOKENS_MAX / ((size_t)count + 1), 1, SW_TILE_ROWS);
}

size_t sw_jsonl_parser_bytes(const sw_text_columns *columns, int count)
{
    return sizeof(jsonl_parser) + (size_t)columns->names->count * sizeof(key_state) +
           tile_rows_for(count) * ((size_t)count + 1) * sizeof(token);
}

sw_text_parser *sw_jsonl_new_parser(sw_heap *heap, const sw_text_columns *columns, const int *wanted,
                                    int count)
{
    jsonl_parser *self = SW_NEW(heap, jsonl_parser, 1);
    if (!self)
        return NULL;
    *self = (jsonl_parser){.heap = heap,
                           .columns = columns,
                           .wanted = wanted,
                           .wanted_count = count,
                           .tile_rows = tile_rows_for(count)};
    self->keys.heap = self->marks.space.heap = self->name.heap = self->members.heap = self->scratch.heap =
        heap;
    self->tokens = sw_alloc(heap, self->tile_rows * ((size_t)count + 1) * sizeof(token));
    if (!self->tokens ||
        sw_buffer_reserve(&self->keys, (size_t)columns->names->count * sizeof(key_state)) != SW_OK ||
        add_key_states(self) != SW_OK)
        return NULL;
    for (int place = 0; place < count; place++)
        key_at(self, wanted[place])->place = place;
    return (sw_text_parser *)self;
}

static const char NESTED_VALUE[] = "a valid value, nested at most 200 deep,";
_Static_assert(SW_NESTING_MAX == 200, "the message names the limit");

static const char *mistake(jsonl_parser *self, const char *at, const char *what)
{
    self->mistake_at = at;
    self->mistake = what;
    return NULL;
}

/* Puts the column's name, parent.child, in self->name. */
static sw_status spell_name(jsonl_parser *self, int parent, sw_str escaped)
{
    const char *prefix = parent == TOP ? "" : self->columns->names->fields[parent].name;
    char *name = sw_buffer_scratch(&self->name, strlen(prefix) + escaped.size + 2);
    SW_NEED(sw_heap_ctx(self->heap), name);
    char *end = parent == TOP ? name : stpcpy(stpcpy(name, prefix), ".");
    end += sw_json_unescape(escaped, end);
    *end = '\0';
    self->name.size = (size_t)(end - name);
    return SW_OK;
}

static sw_status add_column(jsonl_parser *self, int parent, int *key)
{
    *key = sw_text_columns_add(self->growing, self->name.data, parent, self->tile->path);
    SW_NEED(sw_heap_ctx(self->heap), *key >= 0);
    if (parent != TOP)
        self->growing->at[parent].children++;
    return add_key_states(self);
}

/* The column of self->name. One that is unknown is added, or else disproves the schema and gives NO_KEY. */
static sw_status find_column(jsonl_parser *self, int parent, int *key)
{
    *key = sw_schema_find(self->columns->names, self->name.data);
    if (*key >= 0)
        return SW_OK;
    if (self->growing)
        return add_column(self, parent, key);
    return sw_tile_flaw(self->tile, self->tile->rows, true, "the key \"%s\" is new",
                        sw_excerpt(sw_str_of(self->name.data)).text);
}

static shortcut *shortcut_after(jsonl_parser *self, int parent, int previous)
{
    return previous != NO_KEY ? &key_at(self, previous)->after
           : parent == TOP    ? &self->first
                              : &key_at(self, parent)->inside;
}

/* Reads from an opening brace, or from the end of a value, up to the next value. At the object's end it gives
 * the byte after it, and sets *has_ended. */
static const char *read_key(jsonl_parser *self, const char *start, int parent, int previous, bool is_first,
                            int *key, bool *has_ended)
{
    const char newline = self->tile->layout->dialect.newline;
    const char *at = sw_json_skip_spaces(start + is_first, newline);
    if ((*has_ended = *at == '}'))
        return at + 1;
    if (!is_first && *at != ',')
        return mistake(self, at, "a comma or a closing brace");
    const char *name = is_first ? at : sw_json_skip_spaces(at + 1, newline);
    const char *name_end = *name == '"' ? sw_json_skip_value(name, newline) : NULL;
    if (!name_end)
        return mistake(self, name, "a key in double quotes");
    at = sw_json_skip_spaces(name_end, newline);
    if (*at != ':')
        return mistake(self, at, "a colon");
    at = sw_json_skip_spaces(at + 1, newline);
    if ((self->status = spell_name(self, parent, (sw_str){name + 1, (size_t)(name_end - name) - 2})) != SW_OK)
        return NULL;
    if (strlen(self->name.data) < self->name.size || !sw_is_utf8((sw_str){self->name.data, self->name.size}))
        return mistake(self, name, "a key in UTF-8, without a NUL");
    if ((self->status = find_column(self, parent, key)) != SW_OK)
        return NULL;
    if (*key != NO_KEY && is_first == (previous == NO_KEY))
        learn(shortcut_after(self, parent, previous), (sw_str){start, (size_t)(at - start)}, parent, *key);
    return at;
}

static const char *skip_any_value(jsonl_parser *self, const char *at)
{
    const char newline = self->marks.newline;
    return *at == '"' ? sw_json_skip_string(at, newline, &self->has_escapes)
                      : sw_json_skip_value(at, newline);
}

/* The marks measure a string without escapes and a number without an exponent. */
SW_INLINE const char *skip_value(jsonl_parser *self, const char *data, const char *at)
{
    if (*at == '"') {
        const char *end = at + 1;
        int size = 0;
        do {
            size = __builtin_ctzll(sw_marks_from(self->marks.stops, (size_t)(end - data)));
            end += size;
        } while (SW_UNLIKELY(size == SW_MARKS_AHEAD));
        return SW_LIKELY(*end == '"') ? end + 1 : skip_any_value(self, at);
    }
    if (*at > '9') {
        if (sw_load32(at) == sw_load32("null") || sw_load32(at) == sw_load32("true"))
            return at + 4;
        return *at == 'f' && sw_load32(at + 1) == sw_load32("alse") ? at + 5 : skip_any_value(self, at);
    }
    const bool is_negative = *at == '-';
    const uint64_t others = sw_marks_from(self->marks.non_digits, (size_t)(at - data)) ^ is_negative;
    const int whole = __builtin_ctzll(others);
    int size = whole;
    if (at[whole] == '.')
        size = (int)sw_keep_scalar((uint32_t)__builtin_ctzll(others & (others - 1)));
    const bool is_plain = (whole > is_negative) & ((at[is_negative] != '0') | (whole == 1 + is_negative)) &
                          (size != whole + 1) & (size < SW_MARKS_AHEAD) & ((at[size] | 0x20) != 'e');
    return SW_LIKELY(is_plain) ? at + size : skip_any_value(self, at);
}

static bool note_member(jsonl_parser *self, int key, const char *start, const char *end)
{
    const member noted = {key, {start, (size_t)(end - start)}};
    return (self->status = sw_buffer_append(&self->members, &noted, sizeof noted)) == SW_OK;
}

static bool flaw_hidden(jsonl_parser *self, int key)
{
    self->status = sw_tile_flaw(self->tile, self->tile->rows, true, "the key \"%s\" has a new kind of value",
                                sw_excerpt(sw_str_of(self->columns->names->fields[key].name)).text);
    return self->status == SW_OK;
}

static void weigh_object(jsonl_parser *self, int key, int key_count)
{
    sw_text_column *column = &self->growing->at[key];
    column->most_keys = SW_MAX(column->most_keys, key_count);
    if (column->children < MAP_KEYS_MIN || column->children < MAP_SPARSITY * column->most_keys)
        return;
    column->keeps_objects = key_at(self, key)->keeps_objects = true;
    sw_evidence_of_type(SW_TYPE(SW_STR), &column->values);
    sw_text_column_decide(&self->growing->rules, column);
}

/* `at` is the row's opening brace. Gives the byte after its closing one, or NULL. */
SW_INLINE const char *read_row(jsonl_parser *self, bool observes, const char *at, char newline)
{
    const char *data = self->tile->block.text.data;
    token *tokens = self->tokens + self->tile->rows;
    const size_t stride = self->tile_rows;
    const shortcut *path = &self->first;
    int parent = TOP, previous = NO_KEY, key_count = 0;
    for (bool is_first = true;;) {
        int key = path->key;
        bool has_ended = false;
        if (SW_LIKELY(can_take(path, at, parent))) {
            at += path->size;
        } else if (*at == '}') {
            has_ended = true;
            at++;
        } else {
            int found = NO_KEY;
            bool is_closed = false;
            if (!(at = read_key(self, at, parent, previous, is_first, &found, &is_closed)))
                return NULL;
            key = found;
            has_ended = is_closed;
        }
        is_first = false;
        if (has_ended) {
            if (parent == TOP)
                return at;
            if (observes)
                weigh_object(self, parent, key_count);
            path = &key_at(self, previous = parent)->after;
            parent = TOP;
            continue;
        }
        if (SW_UNLIKELY(*at <= ' '))
            at = sw_json_skip_spaces(at, newline);
        if (*at == '{' && parent == TOP && key != NO_KEY && !key_at(self, key)->keeps_objects) {
            path = &key_at(self, parent = key)->inside;
            previous = NO_KEY;
            is_first = true;
            key_count = 0;
            continue;
        }
        const char *start = at;
        if (!(at = skip_value(self, data, at)))
            return mistake(self, start, *start == '[' || *start == '{' ? NESTED_VALUE : "a valid value");
        if (SW_UNLIKELY(key == NO_KEY)) {
            static const shortcut none = {.size = 0};
            path = &none;
            continue;
        }
        if (observes && !note_member(self, key, start, at))
            return NULL;
        const key_state *state = key_at(self, previous = key);
        if (!observes && SW_UNLIKELY(state->is_hidden) && *start != 'n' && !flaw_hidden(self, key))
            return NULL;
        tokens[(size_t)state->place * stride] =
            (token){(uint32_t)(start - data), *start == 'n' ? 0 : (uint32_t)(at - start)};
        path = &state->after;
        key_count++;
    }
}

/* Flaws the row that is being read, and gives its line end. */
static const char *give_up_row(jsonl_parser *self, const char *start)
{
    sw_text_tile *tile = self->tile;
    const char *end = rawmemchr(start, tile->layout->dialect.newline);
    if (self->status != SW_OK)
        return end;
    const sw_str line = {start, (size_t)(end - start)},
                 rest = {self->mistake_at, (size_t)(end - self->mistake_at)};
    if (!sw_is_utf8(line) || memchr(line.data, '\0', line.size))
        self->status = sw_tile_flaw(tile, tile->rows, false, "the line is not UTF-8 text; " SW_ENCODING_HINT);
    else
        self->status = sw_tile_flaw(
            tile, tile->rows, false,
            "expected %s at byte %zu of the line, and found %s; each line must be one JSON object",
            self->mistake, (size_t)(rest.data - start) + 1,
            sw_trim(rest).size ? sw_excerpt(rest).text : "its end");
    for (int place = 0; place < self->wanted_count; place++)
        self->tokens[(size_t)place * self->tile_rows + tile->rows] = (token){0, 0};
    return end;
}

SW_INLINE void read_rows(jsonl_parser *self, bool observes)
{
    sw_text_tile *tile = self->tile;
    const char newline = tile->layout->dialect.newline;
    const char *data = tile->block.text.data, *at = data + tile->next, *end = data + tile->block.text.size;
    for (; at < end && tile->rows < self->most_rows && self->status == SW_OK; at++) {
        const char *start = at;
        if (SW_UNLIKELY(*at != '{') &&
            *(at = sw_json_skip_spaces(at + sw_bom_size((sw_str){at, (size_t)(end - at)}), newline)) ==
                newline)
            continue;
        while (SW_UNLIKELY(at >= data + self->marks.rows_end))
            sw_json_marks_extend(&self->marks);
        at = *at == '{' ? read_row(self, observes, at, newline) : mistake(self, at, "an opening brace");
        if (at && *at != newline && *(at = sw_json_skip_spaces(at, newline)) != newline)
            at = mistake(self, at, "the end of the line");
        at = at ? at : give_up_row(self, start);
        tile->starts[tile->rows] = (uint32_t)(start - data);
        tile->ends[tile->rows++] = (uint32_t)(at - data);
    }
    tile->next = (size_t)(at - data);
}

SW_VECTORIZED static void read_rows_for(jsonl_parser *self)
{
    if (self->growing)
        read_rows(self, true);
    else
        read_rows(self, false);
}

static sw_status read_tile(jsonl_parser *self, sw_text_tile *tile, size_t most)
{
    self->tile = tile;
    self->most_rows = most;
    if (!tile->next)
        SW_TRY(sw_json_marks_start(&self->marks, tile->block.text, tile->layout->dialect.newline));
    read_rows_for(self);
    return self->status;
}

sw_status sw_jsonl_split(sw_text_parser *parser, sw_text_tile *tile, size_t most)
{
    jsonl_parser *self = (jsonl_parser *)parser;

    self->has_escapes = false;
    memset(self->tokens, 0, self->tile_rows * (size_t)self->wanted_count * sizeof(token));
    SW_TRY(read_tile(self, tile, SW_MIN(most, self->tile_rows)));
    return sw_tile_check_utf8(tile);
}

sw_status sw_jsonl_fields(sw_text_parser *parser, const sw_text_tile *tile, int place, sw_arena *arena,
                          sw_str *texts, uint8_t *valid)
{
    const jsonl_parser *self = (jsonl_parser *)parser;
    const token *tokens = self->tokens + (size_t)key_at(self, self->wanted[place])->place * self->tile_rows;
    const bool takes_strings = sw_takes_json_strings(self->columns->at[self->wanted[place]].reading.type);
    const bool strips = takes_strings && !self->has_escapes;
    const char *data = tile->block.text.data;
    const size_t rows = tile->rows;
    for (size_t row = 0; row < rows; row++) {
        const token found = tokens[row];
        const size_t quote = strips && (data[found.start] == '"') & (found.size > 0);
        texts[row] = (sw_str){data + found.start + quote, found.size - 2 * quote};
        valid[row] = found.size > 0;
    }
    for (size_t row = 0; takes_strings && !strips && row < rows; row++)
        if (valid[row] && texts[row].data[0] == '"')
            SW_TRY(sw_json_string_text(texts[row], arena, &texts[row]));
    return SW_OK;
}

static sw_status observe_members(jsonl_parser *self)
{
    const member *members = (const member *)self->members.data;
    sw_arena_clear(&self->scratch);
    for (size_t i = 0; i < self->members.size / sizeof *members; i++)
        if (members[i].text.data[0] != 'n')
            SW_TRY(sw_observe_json(self->growing, &self->growing->at[members[i].key], members[i].text,
                                   &self->scratch, self->tile, 0));
    return SW_OK;
}

/* A row counts as evidence only once it is known to be sound, so rows are taken one at a time. */
sw_status sw_jsonl_observe(sw_text_parser *parser, sw_text_tile *tile, sw_text_columns *columns,
                           int64_t *rows)
{
    jsonl_parser *self = (jsonl_parser *)parser;
    const bool is_utf8 = sw_is_utf8(tile->block.text);
    self->growing = columns;
    while (tile->next < tile->block.text.size) {
        sw_tile_clear(tile);
        self->members.size = 0;
        SW_TRY(read_tile(self, tile, 1));
        if (!is_utf8)
            SW_TRY(sw_tile_check_utf8(tile));
        if (!tile->flaw_count)
            SW_TRY(observe_members(self));
        else if (!columns->first_flaw)
            SW_NEED(sw_heap_ctx(self->heap),
                    columns->first_flaw = sw_format(columns->heap, "%s:%lld: %s", tile->path,
                                                    (long long)sw_tile_line(tile, 0), tile->flaws[0]));
        *rows += (int64_t)tile->rows;
    }
    return SW_OK;
}
