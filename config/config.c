#include "config/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <time.h>

sw_config *sw_config_new(sw_heap *heap)
{
    sw_config *config = SW_NEW(heap, sw_config, 1);
    if (!config)
        return NULL;
    config->heap = heap;
    config->settings = SW_NEW(heap, sw_config_entry, sw_setting_count);
    config->params = SW_NEW(heap, sw_config_entry, SW_PARAMS_MAX);

    const time_t now = time(NULL);
    struct tm utc;
    strftime(config->today, sizeof config->today, "%Y-%m-%d", gmtime_r(&now, &utc));
    return config->settings && config->params ? config : NULL;
}

sw_status sw_config_set(sw_config *config, const sw_setting *setting, sw_config_entry entry)
{
    sw_config_entry *held = &config->settings[setting - sw_setting_table];
    if (held->origin > entry.origin)
        return SW_OK;
    const bool is_list = setting->kind == SW_SETTING_NAMES || setting->kind == SW_SETTING_PATHS;
    if (held->origin == entry.origin && is_list)
        entry.text = sw_format(config->heap, "%s,%s", held->text, entry.text);
    else if (held->origin == entry.origin && setting->kind == SW_SETTING_CONDITION)
        entry.text = sw_format(config->heap, "(%s) & (%s)", held->text, entry.text);
    else
        entry.text = sw_format(config->heap, "%s", entry.text);
    SW_NEED(sw_heap_ctx(config->heap), entry.text);
    *held = entry;
    return SW_OK;
}

sw_status sw_config_set_param(sw_config *config, sw_config_entry entry)
{
    sw_ctx *ctx = sw_heap_ctx(config->heap);
    if (config->param_count == SW_PARAMS_MAX)
        return sw_fail(ctx, SW_PLAN, "a job may have at most %d parameters", SW_PARAMS_MAX);
    entry.name = sw_format(config->heap, "%s", entry.name);
    entry.text = sw_format(config->heap, "%s", entry.text);
    SW_NEED(ctx, entry.name && entry.text);
    config->params[config->param_count++] = entry;
    return SW_OK;
}

sw_status sw_config_read_environment(sw_config *config)
{
    for (int i = 0; i < sw_setting_count; i++) {
        const sw_setting *setting = &sw_setting_table[i];
        const char *text = setting->environment ? getenv(setting->environment) : NULL;
        if (text && *text)
            SW_TRY(sw_config_set(config, setting,
                                 (sw_config_entry){.text = text, .origin = SW_FROM_ENVIRONMENT}));
    }
    return SW_OK;
}

bool sw_is_param_name(const char *name)
{
    const char *end = name;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return end > name && !*end && !isdigit((unsigned char)*name);
}
