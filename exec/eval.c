/* Runs a program's steps on a batch.
 *
 * A row that a kernel rejects becomes null and carries a fault, which passes to each step that needs that
 * row. One that reaches a result is the error. A call on one column with a dictionary runs on its entries.
 *
 * Memory: a buffer for each slot, with fewer rows if there are many; TEXT_BYTES of strings, and with more
 * than that the rows are halved; DICTIONARY_BYTES of results on entries, and beyond that rows are used. */
#include "exec/eval.h"

#include "exec/eval_error.h"
#include "exec/program.h"

static const size_t TEXT_BYTES = 384 * SW_KIB, DICTIONARY_BYTES = 256 * SW_KIB;

typedef struct {
    sw_column column;
    const sw_step *literal; /* What fills its first `literal_rows`, if a literal does. */
    size_t literal_rows;
    sw_buffer faults;
} slot;

typedef struct {
    uint64_t id; /* Of the operand's dictionary. */
    size_t rows_seen;
    enum { ENTRIES_UNTRIED, ENTRIES_READY, ENTRIES_UNUSABLE } state;
    sw_column results;
    sw_dictionary dictionary; /* Of results that are strings. */
} entry_cache;

typedef struct {
    sw_vector vector;
    const uint32_t *faults; /* For each row, 0, or 1 more than the step that rejected it. NULL for none. */
    void *state;
    entry_cache *cache;
} step_value;

struct sw_evaluator {
    sw_ctx *ctx;
    sw_heap *heap;
    sw_program program;
    step_value *values;
    slot *slots;
    sw_vector *operands, *columns;
    sw_batch result;
    sw_buffer scratch, rejected, mask, selected;
    size_t most_rows, next_rows;
    const char *reason; /* Why the latest kernel rejected a row. */
};

/* The rows that one run of the program covers. */
typedef struct {
    const sw_batch *input;
    size_t first, rows;
    bool limits_text;
    uint8_t *mask; /* In a filter, the rows that still pass. */
    size_t passing;
} pass;

static size_t row_width(const sw_program *program)
{
    size_t width = 2 + sizeof(uint32_t);
    for (int i = 0; i < program->slot_count; i++)
        width += sw_storage_width(program->slots[i]) + 1;
    return width;
}

static size_t most_rows(const sw_evaluator *self)
{
    const size_t lane_memory = sw_memory_total(self->ctx) / (size_t)self->ctx->lanes;
    const size_t rows = SW_CLAMP(lane_memory / 40, 256 * SW_KIB, 4 * SW_MIB) / row_width(&self->program);
    return (size_t)1 << (sw_bit_width(SW_CLAMP(rows, 8, SW_BATCH_ROWS)) - 1);
}

size_t sw_evaluator_memory(const sw_evaluator *self)
{
    const sw_program *program = &self->program;
    return self->most_rows * row_width(program) + (size_t)program->slot_count * 4 * SW_SLACK +
           (program->text_slot_count ? 2 * TEXT_BYTES : 0) +
           (program->coded_step_count ? DICTIONARY_BYTES : 0);
}

sw_evaluator *sw_evaluator_new(sw_heap *heap, const sw_schema *input, const sw_expr *const *exprs, int count)
{
    sw_evaluator *self = SW_NEW(heap, sw_evaluator, 1);
    if (!self || sw_program_compile(heap, input, exprs, count, &self->program) != SW_OK)
        return NULL;
    self->ctx = sw_heap_ctx(heap);
    self->heap = self->scratch.heap = self->rejected.heap = self->mask.heap = self->selected.heap = heap;
    self->values = SW_NEW(heap, step_value, self->program.step_count + 1);
    self->slots = SW_NEW(heap, slot, self->program.slot_count + 1);
    self->operands = SW_NEW(heap, sw_vector, self->program.most_operands + 1);
    self->columns = SW_NEW(heap, sw_vector, count + 1);
    if (!self->values || !self->slots || !self->operands || !self->columns)
        return NULL;
    for (int i = 0; i < self->program.slot_count; i++) {
        sw_column_init(&self->slots[i].column, heap, self->program.slots[i]);
        self->slots[i].faults.heap = heap;
    }
    self->result = (sw_batch){self->columns, count, 0};
    self->most_rows = self->next_rows = most_rows(self);
    return self;
}

/* ---- One call ---- */

static sw_status start_run(sw_evaluator *self, const sw_step *step, size_t rows, bool limits_text,
                           sw_run *run)
{
    const size_t share = SW_MAX(TEXT_BYTES / (size_t)SW_MAX(self->program.text_slot_count, 1), SW_KIB);
    *run = (sw_run){.call = step->expr,
                    .data = ((const sw_binding *)step->expr->binding)->data,
                    .in = self->operands,
                    .in_count = step->operand_count,
                    .rows = rows,
                    .out = &self->slots[step->slot].column,
                    .heap = self->heap,
                    .state = &self->values[step - self->program.steps].state,
                    .scratch = &self->scratch,
                    .text_limit = limits_text ? share : SIZE_MAX,
                    .rejected = sw_buffer_scratch(&self->rejected, rows)};
    SW_NEED(self->ctx, run->rejected);
    self->slots[step->slot].literal = NULL;
    if (run->out->text.bytes > share)
        sw_arena_release(&run->out->text);
    SW_TRY(sw_column_start(run->out, rows));
    for (int i = 0; i < step->operand_count && !sw_step_kernel(step)->sees_nulls; i++)
        sw_run_keep_valid(run, run->in[i].valid);
    return SW_OK;
}

/* Works in runs of at most `rows`, which is how many the literal operands fill. */
static sw_status run_on_entries(sw_evaluator *self, const sw_step *step, const sw_dictionary *dictionary,
                                size_t rows, entry_cache *cache)
{
    const size_t share = DICTIONARY_BYTES / (size_t)self->program.coded_step_count;
    size_t bytes = 0;
    cache->state = ENTRIES_UNUSABLE;
    if (dictionary->count * (sw_storage_width(cache->results.storage) + 1) > share)
        return SW_OK;
    SW_TRY(sw_column_start(&cache->results, dictionary->count));
    for (size_t at = 0; at < dictionary->count; at += rows) {
        self->operands[step->coded_operand] =
            (sw_vector){.storage = SW_STRS, .strs = dictionary->values + at};
        sw_run run;
        SW_TRY(start_run(self, step, SW_MIN(rows, dictionary->count - at), true, &run));
        const sw_status status = sw_step_kernel(step)->run(&run);
        if (status != SW_OK || run.reason)
            return status == SW_TOO_MUCH_TEXT ? SW_OK : status;
        const sw_vector results = sw_column_view(run.out);
        if (bytes + sw_vector_text_bytes(&results, run.rows) > share)
            return SW_OK;
        SW_TRY(sw_column_append(&cache->results, at, &results, NULL, run.rows, &bytes));
    }
    cache->dictionary = (sw_dictionary){cache->results.strs, dictionary->count, sw_dictionary_id(self->ctx)};
    cache->state = ENTRIES_READY;
    return SW_OK;
}

/* Entries are worked on once half as many rows have come, which bounds the loss if no more come. */
static sw_status find_entry_results(sw_evaluator *self, const sw_step *step, size_t rows,
                                    const entry_cache **ready)
{
    *ready = NULL;
    if (step->coded_operand < 0 || !self->operands[step->coded_operand].dictionary)
        return SW_OK;
    const sw_vector coded = self->operands[step->coded_operand];
    step_value *value = &self->values[step - self->program.steps];
    if (!value->cache) {
        SW_NEED(self->ctx, value->cache = SW_NEW(self->heap, entry_cache, 1));
        sw_column_init(&value->cache->results, self->heap, self->program.slots[step->slot]);
    }
    entry_cache *cache = value->cache;
    if (cache->id != coded.dictionary->id)
        *cache = (entry_cache){.id = coded.dictionary->id, .results = cache->results};
    cache->rows_seen += rows;
    if (cache->state == ENTRIES_UNTRIED && 2 * cache->rows_seen >= coded.dictionary->count) {
        SW_TRY(run_on_entries(self, step, coded.dictionary, rows, cache));
        self->operands[step->coded_operand] = coded;
    }
    *ready = cache->state == ENTRIES_READY ? cache : NULL;
    return SW_OK;
}

static void take_entry_results(const entry_cache *cache, const uint32_t *codes, sw_run *run,
                               sw_vector *result)
{
    const sw_column *results = &cache->results;
    sw_gather_values(results->values, sw_storage_width(results->storage), codes, run->rows, run->out->values);
    if (results->has_nulls) {
        sw_gather_values(results->valid, 1, codes, run->rows, run->rejected);
        sw_run_keep_valid(run, run->rejected);
    }
    *result = sw_column_view(run->out);
    if (results->storage == SW_STRS) {
        result->codes = codes;
        result->dictionary = &cache->dictionary;
    }
}

static sw_status pass_faults_on(sw_evaluator *self, const sw_step *step, const sw_run *run)
{
    const uint32_t index = (uint32_t)(step - self->program.steps);
    bool any = run->reason;
    for (int i = 0; i < step->operand_count; i++)
        any |= self->values[step->operands[i]].faults != NULL;
    if (!any)
        return SW_OK;
    uint32_t *faults = sw_buffer_scratch(&self->slots[step->slot].faults, run->rows * sizeof *faults);
    SW_NEED(self->ctx, faults);
    const sw_kernel *kernel = sw_step_kernel(step);
    for (size_t row = 0; row < run->rows; row++)
        faults[row] = run->reason && run->rejected[row] ? index + 1 : 0;
    for (int i = step->operand_count - 1; i >= 0; i--) {
        const uint32_t *earlier = self->values[step->operands[i]].faults;
        for (size_t row = 0; earlier && row < run->rows; row++)
            if (earlier[row] && (!kernel->needs || kernel->needs(run, i, row)))
                faults[row] = earlier[row];
    }
    self->values[index].faults = faults;
    return SW_OK;
}

static sw_status run_call(sw_evaluator *self, const sw_step *step, const pass *rows, step_value *value)
{
    for (int i = 0; i < step->operand_count; i++)
        self->operands[i] = self->values[step->operands[i]].vector;
    const entry_cache *cache;
    SW_TRY(find_entry_results(self, step, rows->rows, &cache));
    sw_run run;
    SW_TRY(start_run(self, step, rows->rows, rows->limits_text && rows->rows > 1, &run));
    if (cache) {
        take_entry_results(cache, run.in[step->coded_operand].codes, &run, &value->vector);
        return pass_faults_on(self, step, &run);
    }
    /* Kernels on strings skip nulls, and so the rows that a filter has dropped. */
    if (rows->passing < rows->rows && run.in[0].storage == SW_STRS && !sw_step_kernel(step)->sees_nulls)
        sw_run_keep_valid(&run, rows->mask);
    SW_TRY(sw_step_kernel(step)->run(&run));
    value->vector = sw_column_view(run.out);
    self->reason = run.reason;
    return pass_faults_on(self, step, &run);
}

/* ---- All steps ---- */

static sw_status run_steps(sw_evaluator *self, pass *rows, int count);

/* The step's operands are gone by now, so the row is run again, up to that step. */
static sw_status raise_fault(sw_evaluator *self, const pass *rows, const uint32_t *faults)
{
    for (size_t row = 0; faults && row < rows->rows; row++) {
        if (!faults[row] || (rows->mask && !rows->mask[row]))
            continue;
        const sw_step *step = &self->program.steps[faults[row] - 1];
        pass again = {rows->input, rows->first + row, .rows = 1, .passing = 1};
        SW_TRY(run_steps(self, &again, (int)faults[row]));
        return sw_eval_error(self->heap, step->expr, self->operands, self->reason);
    }
    return SW_OK;
}

SW_VECTORIZED static size_t narrow_mask(uint8_t *restrict mask, const uint8_t *values, const uint8_t *valid,
                                        size_t rows)
{
    uint32_t passing = 0;
    for (size_t i = 0; i < rows; i++)
        passing += mask[i] &= values[i] & valid[i];
    return passing;
}

static sw_status narrow(sw_evaluator *self, const step_value *test, pass *rows)
{
    SW_TRY(raise_fault(self, rows, test->faults));
    const sw_vector *vector = &test->vector;
    rows->passing =
        narrow_mask(rows->mask, vector->bools, vector->valid ? vector->valid : vector->bools, rows->rows);
    return SW_OK;
}

static sw_status fill_literal(sw_evaluator *self, const sw_step *step, size_t rows, step_value *value)
{
    slot *space = &self->slots[step->slot];
    if (space->literal != step || space->literal_rows < rows) {
        SW_TRY(sw_column_fill(&space->column, step->expr->value, rows));
        space->literal = step;
        space->literal_rows = rows;
    }
    value->vector = sw_column_view(&space->column);
    return SW_OK;
}

static sw_status run_steps(sw_evaluator *self, pass *rows, int count)
{
    for (int i = 0; i < count && (rows->passing || !rows->mask); i++) {
        const sw_step *step = &self->program.steps[i];
        step_value *value = &self->values[i];
        value->faults = NULL;
        switch (step->kind) {
        case SW_STEP_COLUMN:
            value->vector = sw_vector_from(&rows->input->columns[step->column], rows->first);
            break;
        case SW_STEP_LITERAL: SW_TRY(fill_literal(self, step, rows->rows, value)); break;
        case SW_STEP_CALL: SW_TRY(run_call(self, step, rows, value)); break;
        case SW_STEP_NARROW:
            if (rows->mask)
                SW_TRY(narrow(self, &self->values[step->operands[0]], rows));
        }
    }
    return SW_OK;
}

/* Sets rows->rows to as many as fit in memory. After a halving, each call tries for a few more. */
static sw_status run_some(sw_evaluator *self, pass *rows)
{
    sw_status status;
    do {
        rows->rows = rows->passing = SW_MIN(self->next_rows, rows->input->rows - rows->first);
        if (rows->mask)
            memset(rows->mask, 1, rows->rows);
        status = run_steps(self, rows, self->program.step_count);
        self->next_rows =
            status == SW_TOO_MUCH_TEXT ? rows->rows / 2 : self->next_rows + self->next_rows / 16 + 1;
        self->next_rows = SW_CLAMP(self->next_rows, 1, self->most_rows);
    } while (status == SW_TOO_MUCH_TEXT && self->ctx->status == SW_OK);
    return status;
}

static sw_status give_results(sw_evaluator *self, const pass *rows, const sw_batch **result)
{
    for (int i = 0; i < self->result.column_count; i++) {
        const step_value *value = &self->values[self->program.results[i]];
        SW_TRY(raise_fault(self, rows, value->faults));
        self->columns[i] = value->vector;
    }
    self->result.rows = rows->rows;
    *result = &self->result;
    return SW_OK;
}

sw_status sw_evaluate(sw_evaluator *self, const sw_batch *input, const sw_batch **result)
{
    pass rows = {input, .rows = input->rows, .passing = input->rows};
    SW_TRY(run_steps(self, &rows, self->program.step_count));
    return give_results(self, &rows, result);
}

sw_status sw_evaluate_some(sw_evaluator *self, const sw_batch *input, size_t first, const sw_batch **result)
{
    pass rows = {input, first, .limits_text = true};
    SW_TRY(run_some(self, &rows));
    return give_results(self, &rows, result);
}

sw_status sw_evaluate_filter(sw_evaluator *self, const sw_batch *input, const uint32_t **selected,
                             size_t *count)
{
    uint8_t *mask = sw_buffer_scratch(&self->mask, input->rows);
    uint32_t *numbers = sw_buffer_scratch(&self->selected, input->rows * sizeof *numbers);
    SW_NEED(self->ctx, mask && numbers);
    for (size_t first = 0; first < input->rows;) {
        pass rows = {input, first, .limits_text = true, .mask = mask + first};
        SW_TRY(run_some(self, &rows));
        first += rows.rows;
    }
    *count = sw_select(mask, input->rows, numbers);
    *selected = numbers;
    return SW_OK;
}

sw_status sw_evaluate_constant(sw_heap *heap, const sw_expr *expr, sw_value *value, bool *fails)
{
    sw_evaluator *self = sw_evaluator_new(heap, NULL, &expr, 1);
    SW_NEED(sw_heap_ctx(heap), self);
    pass row = {&(sw_batch){&(sw_vector){0}, 0, 1}, .rows = 1, .passing = 1};
    SW_TRY(run_steps(self, &row, self->program.step_count));
    const step_value *result = &self->values[self->program.results[0]];
    *fails = result->faults && result->faults[0];
    *value = sw_vector_get(&result->vector, 0);
    return SW_OK;
}
