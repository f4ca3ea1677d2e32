/* The device side of undo: checksums of pages of memory, and copies between their images.
 * Each kernel takes one struct pages_args, and runs one block of PAGES_THREADS for each page. */
#ifndef KSHIM_KERNELS_PAGES_H
#define KSHIM_KERNELS_PAGES_H

#include <stdint.h>

#define PAGE_BYTES (256u << 10)
#define PAGES_THREADS 512

enum page_image {
    PAGE_LIVE,   /* the program's memory */
    PAGE_BEFORE, /* what undo goes back to */
    PAGE_RESULT, /* what the program's own run left */
    PAGE_IMAGES,
};

struct page {
    uint64_t address[PAGE_IMAGES]; /* only the live one, if the page is watched but not saved */
    uint64_t sum[PAGE_IMAGES];
    uint32_t bytes; /* any number up to PAGE_BYTES, at any alignment */
    uint32_t unused;
};

/* kshim_pages_sum:  sum[PAGE_LIVE] becomes the checksum of the live bytes. If `changed_only`, a
 * page whose sum already differs from sum[`saved`] keeps it. kshim_pages_copy: unless
 * `changed_only` and sum[PAGE_LIVE] equals sum[`saved`], copies the live bytes and their sum to
 * image `saved` (if `save`), or the bytes alone back from it. So the live sum keeps marking the
 * page as changed over repeated undos. A page that is only watched takes part in a save with its
 * sum alone. */
struct pages_args {
    uint64_t pages; /* struct page[], in device memory */
    uint32_t saved; /* enum page_image */
    uint32_t save;
    uint32_t changed_only;
};

#endif
