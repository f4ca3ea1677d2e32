#include "shim/examine/setup.h"

#include "shim/program/config.h"
#include "shim/program/recorder.h"

#include <unistd.h>

PROCESS_STATE struct config_file setup;

/* The program may change its folder, and operands are saved long after this. */
static const char *path_anchor(const char *path)
{
    static char anchored[PATH_MAX];
    char folder[PATH_MAX];
    bool fits = *path != '/' && getcwd(folder, sizeof folder) &&
                snprintf(anchored, sizeof anchored, "%s/%s", folder, path) < PATH_MAX;
    return fits ? anchored : path;
}

static void setup_fall_back(void)
{
    recorder_note("%s; the file is ignored", setup.document.error);
    config_file_close(&setup);
    if (!config_file_open(&setup, NULL)) {
        config_file_close(&setup);
        setup = (struct config_file){0};
    }
}

void setup_read(void)
{
    const char *path = *config.config_file ? path_anchor(config.config_file) : NULL;
    if (config_has_rules() && !config_file_open(&setup, path))
        setup_fall_back();
    setup.rerun &= config.shadow || config.blame || path;
}
