/* The table of settings. Job files, flags, the environment, help and completion all read it. */
#pragma once

#include "core/base.h"

typedef enum {
    SW_SETTING_TEXT,
    SW_SETTING_PATH,
    SW_SETTING_PATHS,
    SW_SETTING_NAMES,
    SW_SETTING_AMOUNT,
    SW_SETTING_SIZE,
    SW_SETTING_DURATION,
    SW_SETTING_CHOICE,
    SW_SETTING_FORMAT,
    SW_SETTING_CONDITION,
} sw_setting_kind;

typedef struct {
    const char *section, *key;
    const char *flag;     /* Without its dashes; NULL for none. */
    const char *argument; /* For help. For a choice, the choices with | between them. */
    const char *help;
    sw_setting_kind kind;
    size_t offset; /* Of its field in sw_job. */

    char letter;             /* A short flag; or 0. */
    const char *environment; /* May be NULL. */
    uint64_t least;          /* For an amount or a size. */
    int first_choice;        /* The number that the first choice stands for. */
} sw_setting;

/* In the order of their sections. */
extern const sw_setting sw_setting_table[];
extern const int sw_setting_count;

const sw_setting *sw_setting_named(const char *section, const char *key); /* NULL if unknown. */
