/* Wraps rows in the capsule that __arrow_c_stream__ returns. This is C because a capsule may die while an
 * exception is on its way, when no Python code may run. It needs no headers: these calls are in Python's
 * stable ABI, so one build serves every version. */
#include <stdlib.h>

#include "include/spillway.h"

void *PyCapsule_New(void *pointer, const char *name, void (*destroy)(void *capsule));
void *PyCapsule_GetPointer(void *capsule, const char *name);
void *PyErr_NoMemory(void);

static const char NAME[] = "arrow_array_stream";

static void destroy(void *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, NAME);
    if (stream->release)
        stream->release(stream);
    free(stream);
}

/* A capsule with a released stream in it, for the caller to fill. */
__attribute__((visibility("default"))) void *new_stream_capsule(void)
{
    struct ArrowArrayStream *stream = calloc(1, sizeof *stream);
    void *capsule = stream ? PyCapsule_New(stream, NAME, destroy) : PyErr_NoMemory();
    if (!capsule)
        free(stream);
    return capsule;
}
