#include "exec/program.h"

#include <limits.h>

#include "core/hash.h"
#include "core/word_map.h"

/* This many literals keep their buffers, and so are filled only once. */
enum { PINNED_LITERALS = 8 };

typedef struct {
    sw_ctx *ctx;
    sw_heap *heap, *scratch;
    const sw_schema *input;
    sw_buffer steps;
    sw_word_map by_address, by_content;
} compiler;

static sw_step *step_at(const compiler *self, int index)
{
    return (sw_step *)self->steps.data + index;
}

static int step_count(const compiler *self)
{
    return (int)(self->steps.size / sizeof(sw_step));
}

static uint64_t hash_literal(const sw_expr *expr)
{
    return expr->kind == SW_EXPR_LITERAL ? sw_expr_hash(expr) : 0;
}

static uint64_t hash_step(const sw_step *step)
{
    uint64_t hash =
        sw_hash_word((uintptr_t)step->expr->function + (uint64_t)step->column) ^ hash_literal(step->expr);
    for (int i = 0; i < step->operand_count; i++)
        hash = sw_hash_word(hash + (uint64_t)step->operands[i]);
    for (int i = 0; i < step->expr->arg_count; i++)
        hash = sw_hash_word(hash + hash_literal(step->expr->args[i]));
    return hash;
}

static bool same_step(const sw_step *a, const sw_step *b)
{
    if (a->kind != SW_STEP_CALL || b->kind != SW_STEP_CALL)
        return sw_expr_equal(a->expr, b->expr);
    const sw_binding *binding = a->expr->binding;
    if (a->expr->function != b->expr->function || sw_step_kernel(a) != sw_step_kernel(b) ||
        a->expr->arg_count != b->expr->arg_count || a->operand_count != b->operand_count ||
        !sw_type_equal(a->expr->type, b->expr->type))
        return false;
    for (int arg = 0, operand = 0; arg < a->expr->arg_count; arg++) {
        if (operand < a->operand_count && binding->operands[operand].arg == arg) {
            if (a->operands[operand] != b->operands[operand] ||
                !sw_type_equal(a->expr->args[arg]->type, b->expr->args[arg]->type))
                return false;
            operand++;
        } else if (!sw_expr_equal(a->expr->args[arg], b->expr->args[arg])) {
            return false;
        }
    }
    return true;
}

static sw_status add_step(compiler *self, const sw_step *step, int *index)
{
    uint64_t hash = hash_step(step);
    while ((*index = sw_word_map_next(&self->by_content, &hash)) >= 0)
        if (same_step(step, step_at(self, *index)))
            return SW_OK;
    *index = step_count(self);
    SW_TRY(sw_buffer_append(&self->steps, step, sizeof *step));
    return sw_word_map_list(&self->by_content, hash, *index);
}

static sw_status compile(compiler *self, const sw_expr *expr, int *index);

static int coded_operand(const compiler *self, const sw_step *step)
{
    int found = -1;
    for (int i = 0; i < step->operand_count; i++) {
        const sw_step *operand = step_at(self, step->operands[i]);
        if (operand->kind == SW_STEP_LITERAL)
            continue;
        if (found >= 0 || sw_storage_of(operand->expr->type) != SW_STRS)
            return -1;
        found = i;
    }
    return sw_step_kernel(step)->sees_nulls ? -1 : found;
}

static __attribute__((noinline)) const sw_expr *operand_expr(compiler *self, const sw_expr *call,
                                                             const sw_operand *operand)
{
    const sw_expr *arg = call->args[operand->arg];
    return operand->cast.method == SW_CAST_SAME ? arg : sw_expr_cast(self->heap, arg, operand->cast.to);
}

static sw_status compile_operands(compiler *self, sw_step *step)
{
    SW_ASSERT(self->ctx, step->expr->kind == SW_EXPR_CALL && step->expr->function->role == SW_SCALAR);
    const sw_binding *binding = step->expr->binding;
    step->operand_count = binding->operand_count;
    step->operands = SW_NEW(self->heap, int, step->operand_count);
    SW_NEED(self->ctx, step->operands);
    for (int i = 0; i < step->operand_count; i++)
        SW_TRY(compile(self, operand_expr(self, step->expr, &binding->operands[i]), &step->operands[i]));
    step->coded_operand = coded_operand(self, step);
    return SW_OK;
}

static int compiled_step(const compiler *self, const sw_expr *expr)
{
    return sw_word_map_next(&self->by_address, &(uint64_t){(uintptr_t)expr});
}

static sw_status compile(compiler *self, const sw_expr *expr, int *index)
{
    SW_NEED(self->ctx, expr);
    if ((*index = compiled_step(self, expr)) >= 0)
        return SW_OK;
    sw_step step = {.kind = SW_STEP_CALL, .expr = expr, .slot = -1, .coded_operand = -1};
    if (expr->kind == SW_EXPR_COLUMN) {
        step.kind = SW_STEP_COLUMN;
        step.column = sw_schema_find(self->input, expr->column);
        SW_ASSERT(self->ctx, step.column >= 0);
        SW_ASSERT(self->ctx,
                  sw_storage_of(self->input->fields[step.column].type) == sw_storage_of(expr->type));
    } else if (expr->kind == SW_EXPR_LITERAL) {
        step.kind = SW_STEP_LITERAL;
    } else {
        SW_TRY(compile_operands(self, &step));
    }
    SW_TRY(add_step(self, &step, index));
    return sw_word_map_list(&self->by_address, (uintptr_t)expr, *index);
}

/* Narrows after each side of each "&", so that the next side works on the rows that are left. */
static sw_status compile_predicate(compiler *self, const sw_expr *expr, int *index)
{
    if (expr->kind == SW_EXPR_CALL && strcmp(expr->function->doc.name, "and_") == 0 &&
        compiled_step(self, expr) < 0) {
        SW_TRY(compile_predicate(self, expr->args[0], index));
        SW_TRY(compile_predicate(self, expr->args[1], index));
        return compile(self, expr, index);
    }
    SW_TRY(compile(self, expr, index));
    sw_step narrow = {
        .kind = SW_STEP_NARROW, .expr = expr, .operand_count = 1, .slot = -1, .coded_operand = -1};
    SW_NEED(self->ctx, narrow.operands = SW_NEW(self->heap, int, 1));
    narrow.operands[0] = *index;
    return sw_buffer_append(&self->steps, &narrow, sizeof narrow);
}

static bool builds_text(const sw_step *step)
{
    return step->kind == SW_STEP_CALL && sw_step_kernel(step)->builds_text;
}

/* For each step, the last one that needs its buffer. Text is needed as long as any step that borrows it. */
static sw_status find_last_uses(compiler *self, const sw_program *program, int result_count, int *last_use)
{
    int *text_use = SW_NEW(self->scratch, int, program->step_count + 1);
    SW_NEED(self->ctx, text_use);
    for (int i = 0; i < result_count; i++)
        last_use[program->results[i]] = INT_MAX;
    for (int i = program->step_count - 1; i >= 0; i--) {
        const sw_step *step = &program->steps[i];
        last_use[i] = SW_MAX(last_use[i], i);
        text_use[i] = SW_MAX(text_use[i], last_use[i]);
        if (builds_text(step))
            last_use[i] = text_use[i];
        const bool borrows = sw_storage_of(step->expr->type) == SW_STRS && !builds_text(step);
        for (const int *operand = step->operands; operand && operand < step->operands + step->operand_count;
             operand++) {
            last_use[*operand] = SW_MAX(last_use[*operand], i);
            text_use[*operand] = SW_MAX(text_use[*operand], borrows ? text_use[i] : i);
        }
    }
    return SW_OK;
}

/* Slots in linked lists: those that are free, by storage and use of text, and those that each step frees. */
typedef struct {
    int next;
    bool has_text;
} slot_link;

static sw_status assign_slots(compiler *self, sw_program *program, int result_count)
{
    const int count = program->step_count;
    int *last_use = SW_NEW(self->scratch, int, count + 1), *freed_at = SW_NEW(self->scratch, int, count + 1);
    slot_link *links = SW_NEW(self->scratch, slot_link, count + 1);
    program->slots = SW_NEW(self->heap, sw_storage, count + 1);
    SW_NEED(self->ctx, last_use && freed_at && links && program->slots);
    SW_TRY(find_last_uses(self, program, result_count, last_use));
    int free_slots[SW_STRS + 1][2], pinned = 0;
    memset(free_slots, -1, sizeof free_slots);
    memset(freed_at, -1, (size_t)count * sizeof *freed_at);
    for (int i = 0; i < count; i++) {
        sw_step *step = &program->steps[i];
        if (step->kind == SW_STEP_LITERAL || step->kind == SW_STEP_CALL) {
            const sw_storage storage = sw_storage_of(step->expr->type);
            const bool pins = step->kind == SW_STEP_LITERAL && pinned++ < PINNED_LITERALS;
            int *free_slot = &free_slots[storage][builds_text(step)];
            if (pins || *free_slot < 0) {
                step->slot = program->slot_count++;
                program->slots[step->slot] = storage;
                program->text_slot_count += links[step->slot].has_text = builds_text(step);
            } else {
                step->slot = *free_slot;
                *free_slot = links[step->slot].next;
            }
            if (!pins && last_use[i] < count) {
                links[step->slot].next = freed_at[last_use[i]];
                freed_at[last_use[i]] = step->slot;
            }
        }
        while (freed_at[i] >= 0) {
            const int slot = freed_at[i];
            int *free_slot = &free_slots[program->slots[slot]][links[slot].has_text];
            freed_at[i] = links[slot].next;
            links[slot].next = *free_slot;
            *free_slot = slot;
        }
    }
    return SW_OK;
}

sw_status sw_program_compile(sw_heap *heap, const sw_schema *input, const sw_expr *const *exprs, int count,
                             sw_program *program)
{
    compiler self = {sw_heap_ctx(heap), heap, sw_heap_new(heap), input, .steps = {.heap = heap}};
    self.by_address.heap = self.by_content.heap = self.scratch;
    *program = (sw_program){.results = SW_NEW(heap, int, count + 1)};
    SW_NEED(self.ctx, self.scratch && program->results);
    for (int i = 0; i < count; i++) {
        SW_NEED(self.ctx, exprs[i]);
        if (count == 1 && sw_storage_of(exprs[i]->type) == SW_BOOLS)
            SW_TRY(compile_predicate(&self, exprs[i], &program->results[i]));
        else
            SW_TRY(compile(&self, exprs[i], &program->results[i]));
    }
    program->steps = (sw_step *)self.steps.data;
    program->step_count = step_count(&self);
    for (int i = 0; i < program->step_count; i++) {
        program->most_operands = SW_MAX(program->most_operands, program->steps[i].operand_count);
        program->coded_step_count += program->steps[i].coded_operand >= 0;
    }
    SW_TRY(assign_slots(&self, program, count));
    sw_heap_free(self.scratch);
    return SW_OK;
}
