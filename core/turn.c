#include "core/turn.h"

#include "core/thread.h"

/* Waking a thread costs more than most turns take, so a lane spins this long before it sleeps. */
static const double SPIN_SECONDS = 40e-6;

struct sw_turn {
    sw_ctx *ctx;
    pthread_mutex_t lock;
    pthread_cond_t passed;
    atomic_int sleepers;
    _Atomic int64_t unpassed[]; /* Each lane's first morsel that is not passed. */
};

sw_turn *sw_turn_new(sw_heap *heap)
{
    if (!heap)
        return NULL;
    sw_ctx *ctx = sw_heap_ctx(heap);
    sw_turn *turn = sw_new(heap, sizeof *turn + (size_t)ctx->lanes * sizeof turn->unpassed[0]);
    if (!turn)
        return NULL;
    turn->ctx = ctx;
    turn->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    turn->passed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    sw_turn_reset(turn);
    return turn;
}

void sw_turn_reset(sw_turn *turn)
{
    for (int lane = 0; lane < turn->ctx->lanes; lane++)
        turn->unpassed[lane] = lane;
}

bool sw_turn_has_come(sw_turn *turn, int64_t morsel)
{
    for (int lane = 0; lane < turn->ctx->lanes; lane++)
        if (turn->unpassed[lane] < morsel)
            return false;
    return true;
}

static void nap(sw_turn *turn, int64_t morsel)
{
    pthread_mutex_lock(&turn->lock);
    turn->sleepers++;
    if (!sw_turn_has_come(turn, morsel))
        sw_nap(&turn->passed, &turn->lock);
    turn->sleepers--;
    pthread_mutex_unlock(&turn->lock);
}

sw_status sw_turn_wait(sw_turn *turn, int64_t morsel)
{
    if (sw_turn_has_come(turn, morsel))
        return SW_OK;
    const double spin_until = sw_seconds() + SPIN_SECONDS;
    while (!sw_turn_has_come(turn, morsel)) {
        if (sw_seconds() < spin_until)
            continue;
        SW_TRY(sw_check(turn->ctx));
        nap(turn, morsel);
    }
    return SW_OK;
}

void sw_turn_pass(sw_turn *turn, int64_t morsel)
{
    turn->unpassed[morsel % turn->ctx->lanes] = morsel + turn->ctx->lanes;
    if (!turn->sleepers)
        return;
    pthread_mutex_lock(&turn->lock);
    pthread_cond_broadcast(&turn->passed);
    pthread_mutex_unlock(&turn->lock);
}
