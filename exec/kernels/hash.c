/* The hash function of plans. Users store its values, so they rest on XXH3, which is fixed for good, and
 * not on core/hash.h, which may change. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "exec/kernels/arithmetic.h"
#include "exec/kernels/bind.h"

/* Equal numbers hash alike, however wide their type is. */
SW_INLINE uint64_t hash_value(const sw_vector *values, sw_storage storage, size_t row, uint64_t seed)
{
    int64_t word;
    switch (storage) {
    case SW_STRS: return XXH3_64bits_withSeed(values->strs[row].data, values->strs[row].size, seed);
    case SW_BOOLS: word = values->bools[row]; break;
    case SW_INTS: word = values->ints[row]; break;
    case SW_FLOATS: word = (sw_value){.f = sw_one_nan(values->floats[row] + 0.0)}.i; break;
    default:
        word = (int64_t)values->wides[row];
        if (word != values->wides[row])
            return XXH3_64bits_withSeed(&values->wides[row], sizeof(sw_wide), seed);
    }
    return XXH3_64bits_withSeed(&word, sizeof word, seed);
}

SW_INLINE void hash_all(const sw_vector values, sw_storage storage, size_t rows, uint64_t seed,
                        int64_t *restrict out)
{
    for (size_t i = 0; i < rows; i++)
        out[i] = (int64_t)(hash_value(&values, storage, i, seed) >> 1);
}

static sw_status run_hash(sw_run *run)
{
    const sw_vector values = run->in[0];
    const uint64_t seed = (uint64_t)run->call->args[1]->value.i;
    if (values.storage == SW_INTS)
        hash_all(values, SW_INTS, run->rows, seed, run->out->ints);
    else
        hash_all(values, values.storage, run->rows, seed, run->out->ints);
    const int64_t of_null = (int64_t)(XXH3_64bits_withSeed("", 0, ~seed) >> 1);
    for (size_t i = 0; values.valid && i < run->rows; i++)
        run->out->ints[i] = values.valid[i] ? run->out->ints[i] : of_null;
    return SW_OK;
}

static sw_status bind_hash(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {run_hash, .sees_nulls = true};
    sw_value seed;
    SW_TRY(sw_bind_option(heap, call, 1, "seed", SW_INT, &seed));
    return SW_BIND(heap, call, &kernel, NULL, SW_INT64, call->args[0]->type);
}

const sw_function sw_hash_functions[] = {
    {{"hash", "x, seed=0",
      "An int from 0 up, never null: the top 63 bits of XXH3, the same on every machine.",
      SW_EXAMPLE("\"\"", "col(\"x\").hash()"), "x\n1622210670741801569\n"},
     .bind = bind_hash},
    {.doc.name = NULL},
};
