/* Without CUPTI, a module's variables are found in the image that the program loaded. The fatbins
 * are nvcc's. If a replay did not put the variable back, the program would count wrongly. */
#include "tests/host/configured.h"

#include <glob.h>
#include <stdio.h>

#define NO_CUPTI "KSHIM_CACHE=hot KSHIM_AT=all CUDA_INJECTION64_PATH=tool.so "
#define UNKNOWN "variables could not be found"

static const struct run *run_image(const char *path, const char *variant)
{
    char command[512];
    snprintf(command, sizeof command, NO_CUPTI "IMAGE=%s linked image %s", path, variant);
    const struct run *run = run_both(command);
    assert_int_equal(result_of(run, "x"), 3);
    return run;
}

TEST(a_fatbin_in_the_program_is_read_when_it_is_needed)
{
    assert_replayed(run_image("", "built_in"), "count_up");
}

TEST(fatbins_of_every_compression_are_read_from_files_and_from_memory_that_goes)
{
    glob_t found;
    assert_int_equal(glob(HOST_FOLDER "/packed*.fatbin", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        assert_replayed(run_image(found.gl_pathv[i], "heap"), "count_up");
        assert_replayed(run_image(found.gl_pathv[i], "file"), "count_up");
    }
    globfree(&found);
}

TEST(so_is_a_bare_cubin)
{
    assert_replayed(run_image(HOST_FOLDER "/kernels.cubin", "file"), "count_up");
    assert_replayed(run_image(HOST_FOLDER "/kernels.cubin", "heap"), "count_up");
}

TEST(code_that_the_driver_has_to_compile_is_not_replayed)
{
    assert_refused(run_image(HOST_FOLDER "/older.fatbin", "heap"), "count_up", UNKNOWN);
}

TEST(a_file_that_was_cut_short_is_not_read_past_its_end)
{
    static char bytes[2000];
    const char *path = scratch_file(".fatbin", "");
    FILE *whole = fopen(HOST_FOLDER "/packed.fatbin", "re"), *cut = fopen(path, "we");
    assert_true(whole && cut && fread(bytes, sizeof bytes, 1, whole) &&
                fwrite(bytes, sizeof bytes, 1, cut));
    fclose(whole);
    fclose(cut);
    assert_refused(run_image(path, "file"), "count_up", UNKNOWN);
}

TEST(a_kernel_that_prints_is_known_by_its_image_too)
{
    assert_refused(run_both(NO_CUPTI "linked chatty"), "chatty", "printf");
}
