/* The commands that print something about a plan: explain, compile and functions. */
#include "cmd/command.h"
#include "cmd/console.h"
#include "cmd/progress.h"
#include "io/publish/draft.h"
#include "io/publish/fs.h"

sw_status explain_command(sw_ctx *ctx, const invocation *call)
{
    const bool analyze = call->flags[FLAG_ANALYZE];
    sw_buffer text = {.heap = ctx->heap};
    progress bar = {0};
    if (analyze)
        progress_start(&bar, ctx, false);
    const sw_status status = sw_explain(ctx, &call->job, NULL, analyze, &text);
    progress_stop(&bar);
    if (status == SW_OK)
        put_text(stdout, (sw_str){text.data, text.size});
    return status;
}

sw_status compile_command(sw_ctx *ctx, const invocation *call)
{
    const char *path = call->flags[FLAG_WIRE_PATH] ? call->flags[FLAG_WIRE_PATH] : "-";
    const char *directory = strchr(path, '/') ? sw_path_parent(ctx->heap, path) : NULL;
    SW_TRY(ctx->status);
    if (call->operand && strcmp(call->operand, path) == 0 && strcmp(path, "-") != 0)
        return sw_fail(ctx, SW_USAGE, "the wire form would replace %s; give -o another name", path);

    sw_buffer wire = {.heap = ctx->heap};
    SW_TRY(sw_compile(ctx, &call->job, NULL, directory, &wire));
    if (strcmp(path, "-") != 0)
        return sw_publish_bytes(ctx, path, wire.data, wire.size);
    put_text(stdout, (sw_str){wire.data, wire.size});
    return SW_OK;
}

sw_status functions_command(sw_ctx *ctx, const invocation *call)
{
    sw_buffer text = {.heap = ctx->heap};
    SW_TRY(call->flags[FLAG_JSON] ? sw_reference_json(&text) : sw_reference_markdown(&text));
    put_text(stdout, (sw_str){text.data, text.size});
    return SW_OK;
}
