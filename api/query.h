/* The inside of a query of the C API. */
#pragma once

#include <pthread.h>

#include "config/config.h"
#include "include/spillway.h"
#include "runner/runner.h"

struct sw_part {
    sw_query *query;
    const sw_term *term;
    const char *keyword;
    const sw_script *whole; /* Set if the part is all of a parsed plan, which knows its lines. */
};

struct sw_query {
    sw_ctx *front; /* Holds the plan, the settings and the error. Each run has a context of its own. */
    sw_config *config;
    sw_script *script;
    const sw_part *plan; /* Once the script is finished. */
    bool has_directory;  /* A relative path has fixed that of the script. */
    void (*note)(void *user, const char *text);
    void *note_user;

    pthread_mutex_t lock; /* For the rest. */
    sw_ctx *running;
    sw_query_state last_state;
    bool cancelled;
};

static inline bool sw_query_is_sound(const sw_query *query)
{
    return query && query->front->status == SW_OK;
}

/* Whether the query is sound and an argument is there. A missing one fails the query. */
bool sw_query_given(sw_query *query, const void *argument, const char *function, const char *name);
#define SW_GIVEN(query, argument) (sw_query_given(query, argument, __func__, #argument) && (argument))

const sw_part *sw_part_new(sw_query *query, const sw_term *term); /* NULL passes a failure on. */
const sw_term *sw_part_term(sw_query *query, const sw_part *part);

/* The finished script of a plan. */
SW_MUST_CHECK sw_status sw_query_script(sw_query *query, const sw_part *plan, const sw_script **script);

typedef sw_status sw_query_work(sw_ctx *ctx, const sw_job *job, const sw_script *script, void *arg);

/* Does some work in a context that has the query's settings, progress and cancel, and keeps its error. */
sw_code sw_query_perform(sw_query *query, const sw_part *plan, sw_query_work *work, void *arg);
