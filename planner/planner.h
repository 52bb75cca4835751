/* A plan is a script with its parameters, sources and types. One run goes:
 *
 *     plan = sw_plan_new(ctx->heap, script, params);
 *     sw_plan_bind(plan);  sw_plan_open(plan, &result);  sw_drive(ctx, result.stream, sink);
 *
 * If any of these gives SW_RESTART, call sw_ctx_reset and go on from sw_plan_bind: the plan keeps its
 * sources, and so what they have learnt. A mistake is SW_PLAN, with its place, its line and a caret. */
#pragma once

#include "core/params.h"
#include "io/source.h"
#include "planner/script.h"

typedef struct sw_plan sw_plan;

/* Reads nothing yet. `parent` must outlive ctx->run. The parameters are borrowed. NULL on failure. */
sw_plan *sw_plan_new(sw_heap *parent, const sw_script *script, sw_params params);
void sw_plan_free(sw_plan *plan); /* Once its streams are gone. NULL is ignored. */

/* Lists every source and prunes its partitions, but opens no data file: enough for a fingerprint.
 * Binding does this too. */
SW_MUST_CHECK sw_status sw_plan_list_sources(sw_plan *plan);
/* Those listed so far, in the order of the script; NULL past the end. */
sw_source *sw_plan_source(const sw_plan *plan, int index);

/* Describes the sources, checks types, and rewrites. It reads only schemas, except that pivot and
 * transpose run their input. What it makes lasts until sw_ctx_reset. */
SW_MUST_CHECK sw_status sw_plan_bind(sw_plan *plan);
const sw_schema *sw_plan_schema(const sw_plan *plan); /* Once bound. */

typedef struct {
    sw_stream *stream;
    bool ordered; /* False if the plan leaves the order of the rows unspecified. */
    const sw_sort_key *sorted_by;
    int sorted_by_count;
} sw_plan_result;

/* Makes the streams of a bound plan. They read nothing until they are driven. */
SW_MUST_CHECK sw_status sw_plan_open(sw_plan *plan, sw_plan_result *result);

/* Appends the bound plan as text, an operator on each line. */
SW_MUST_CHECK sw_status sw_plan_explain(sw_plan *plan, sw_buffer *out);
/* Runs the bound plan, drops its rows, and explains it with each operator's rows, time, memory and spill. */
SW_MUST_CHECK sw_status sw_plan_analyze(sw_plan *plan, sw_buffer *out);

/* Appends the wire form of a plan, which need not be bound. It checks the plan as far as the parameters
 * that are set allow. Relative paths are made relative to `directory`; NULL is the working directory. */
SW_MUST_CHECK sw_status sw_plan_compile(sw_plan *plan, const char *directory, sw_buffer *out);

/* The same without the check, which may run a part of the plan. */
SW_MUST_CHECK sw_status sw_plan_write_wire(sw_plan *plan, const char *directory, sw_buffer *out);

/* Has the sources look for their files as sw_map_path says. Call it before they are listed. */
void sw_plan_map_paths(sw_plan *plan, sw_params map);

/* Binds one row-wise condition in plan text, such as `col("n") >= 0`, to the columns of `schema`. The text
 * starts on that line of the file `name`. NULL on failure. */
const sw_expr *sw_bind_condition(sw_heap *heap, const char *text, const char *name, int line,
                                 const sw_schema *schema, sw_params params);
