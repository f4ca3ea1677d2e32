#include "shim/program/config.h"

#include "shim/driver/base.h"

#include <stdlib.h>

#define USUAL_SAMPLE_PAUSE_NS 50000000

struct settings config;
static bool is_full;
static uint64_t sample_pause_ns;

bool config_is_full(void)
{
    return is_full;
}

uint64_t config_sample_pause_ns(void)
{
    return sample_pause_ns;
}

void config_read(bool blank_bad)
{
    settings_init(&config);
    uint64_t usual_pause_ns = config.max_pause_ns;
    config.max_pause_ns = 0;
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        char *value = secure_getenv(setting->variable);
        if (!value || !*value || setting->parse(&config, value))
            continue;
        say("ignoring %s=%.80s: expected %s", setting->variable, value, setting->expected);
        if (blank_bad)
            *value = '\0';
    }
    sample_pause_ns = config.max_pause_ns ? config.max_pause_ns : USUAL_SAMPLE_PAUSE_NS;
    config.max_pause_ns = config.max_pause_ns ? config.max_pause_ns : usual_pause_ns;
    is_full = config.full || config_examines() || config.blame || config.audit ||
              (*config.config_file && !config.continuous);
}
