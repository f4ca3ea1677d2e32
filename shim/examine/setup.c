#include "shim/examine/setup.h"

#include "shim/program/config.h"
#include "shim/program/recorder.h"

#include <unistd.h>

PROCESS_STATE struct config_file setup;
static PROCESS_STATE bool is_read;

/* The program may change its folder, and operands are saved long after this. */
static const char *path_anchor(const char *path)
{
    static char anchored[PATH_MAX];
    char folder[PATH_MAX];
    bool fits = *path != '/' && getcwd(folder, sizeof folder) &&
                snprintf(anchored, sizeof anchored, "%s/%s", folder, path) < PATH_MAX;
    return fits ? anchored : path;
}

static void setup_clear(void)
{
    config_file_close(&setup);
    setup = (struct config_file){0};
}

void setup_need_rules(void)
{
    if (!is_read && !config_file_open(&setup, NULL))
        setup_clear();
    is_read = true;
}

void setup_read(void)
{
    const char *path = *config.config_file ? path_anchor(config.config_file) : NULL;
    is_read = path && config_file_open(&setup, path);
    if (path && !is_read) {
        recorder_note("%s; the file is ignored", setup.document.error);
        setup_clear();
    }
    if (config_has_rules() || config.continuous)
        setup_need_rules();
    if (!config_is_full() && (setup.what_ifs.count || setup.candidates.count)) {
        recorder_note("what-ifs and candidates need every launch, so with --continuous they are "
                      "ignored unless --full is given");
        setup.what_ifs.count = setup.candidates.count = 0;
    }
}
