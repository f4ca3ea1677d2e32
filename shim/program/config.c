#include "shim/program/config.h"

#include "shim/driver/base.h"

#include <stdlib.h>

struct settings config;
static bool is_full;

bool config_is_full(void)
{
    return is_full;
}

void config_read(bool blank_bad)
{
    settings_init(&config);
    for (const struct setting *setting = setting_table; setting->variable; setting++) {
        char *value = secure_getenv(setting->variable);
        if (!value || !*value || setting->parse(&config, value))
            continue;
        say("ignoring %s=%.80s: expected %s", setting->variable, value, setting->expected);
        if (blank_bad)
            *value = '\0';
    }
    is_full = config.full || config_examines() || config.blame || config.audit ||
              (*config.config_file && !config.continuous);
}
