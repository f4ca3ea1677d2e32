/* Gives a fuzz target each file that is named, with no need for libFuzzer. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    for (char **path = argv + 1; *path; path++) {
        struct stat status;
        fprintf(stderr, "%s\n", *path);
        FILE *file = fopen(*path, "rbe");
        REQUIRE(file && fstat(fileno(file), &status) == 0);
        size_t size = (size_t)status.st_size;
        uint8_t *data = malloc(size);
        REQUIRE(data && fread(data, 1, size, file) == size);
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
    return 0;
}
