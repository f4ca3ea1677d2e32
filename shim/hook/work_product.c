#include "shim/hook/work_product.h"

#include "shim/examine/ab/shapes.h"
#include "shim/hook/counting.h"
#include "shim/hook/placing.h"
#include "shim/program/captures.h"
#include "shim/program/config.h"
#include "shim/program/gate.h"
#include "shim/program/recorder.h"
#include "shim/program/sampling.h"
#include "shim/program/table.h"
#include "shim/whatif/change.h"

#include <errno.h>

THREAD_STATE struct library_call library;
static PROCESS_STATE _Atomic uint64_t last_call;

uint64_t work_product_take_id(void)
{
    return ++last_call;
}

/* cuBLAS calls cuBLASLt, and only the outermost call counts. */
bool work_product_wanted(void)
{
    return !session_inside && !library.id && !pace.is_in_product;
}

static void product_alter(struct device *device, const struct product *product,
                          const struct sighting *sighting)
{
    struct target target = {
        .device = device,
        .stream = stream_explicit(product->stream, false),
        .subject = {.product = product, .call = library.id, .layer = library.naming.layer},
        .sighting = sighting};
    struct change *change = change_plan(&target);
    library.shadowed = examine_product(device, product, library.id, library.naming.layer,
                                       change_alteration(change));
    library.change = change ? change_begin(change, &target) : NULL;
    library.stream = target.stream;
    library.context = device ? device->context : NULL;
}

static void product_place(const struct product *product)
{
    const struct gemm *gemm = &product->gemm;
    const int64_t sizes[] = {gemm->m, gemm->n, gemm->k, gemm->batch};
    struct device *device = session_device();
    placing_find_checkpoints();
    struct sighting sighting = names_of_product(device, gemm);
    struct cue cue = {.name = recorder_string(product->function)};
    cue.shape = XXH3_64bits_withSeed(sizes, sizeof sizes, cue.name);
    cue.site = key_join(cue.name, placing_site_stack());
    cue.signature = key_join(key_join(cue.shape, product->d.address),
                             key_join(gemm->a.address, gemm->b.address));
    uint64_t a = gemm->a.address, b = gemm->b.address;
    struct arrival arrival = {.glance = {product->function, (void *[]){&a, &b}, NULL, false},
                              .cue = cue,
                              .sighting = &sighting};
    library.naming = placing_name(&arrival);
    route_see_product(&arrival, library.naming);
    library.shape =
        shapes_see(&(struct subject){.product = product, .layer = library.naming.layer});
    library.kept = examine_keeps_product(library.shape) ? captures_keep_product(product) : NULL;
    if (what_ifs_exist())
        product_alter(device, product, &sighting);
    else
        library.shadowed = examine_product(device, product, library.id, library.naming.layer, NULL);
}

bool work_product_begin(const struct product *product)
{
    if (counting_described_product(product))
        return true;
    int host_errno = errno;
    const struct gemm *gemm = &product->gemm;
    session_inside = true;
    sampling_clock_in();
    bool running = session_running();
    if (running) {
        gate_enter();
        route_close();
        library.id = work_product_take_id();
        library.kernels = 0;
        bool is_empty = gemm->m <= 0 || gemm->n <= 0 || gemm->k < 0 || gemm->batch <= 0;
        if (!is_empty && stream_is_capturing(stream_explicit(product->stream, false)))
            library.kept = captures_keep_product(product);
        else if (!is_empty && placing_begin(true))
            product_place(product);
        placing_pay(!library.kept);
        gate_leave();
    }
    session_inside = false;
    errno = host_errno;
    return running;
}

void work_product_end(bool accepted)
{
    if (library.id) {
        int host_errno = errno;
        session_inside = true;
        gate_enter();
        if (library.change)
            change_end(library.change, library.stream, library.context, accepted);
        if (library.kept)
            library.kept->kernels = library.kernels;
        if (library.shadowed)
            examine_product_end(library.id, library.naming.layer, accepted);
        placing_end();
        gate_leave();
        session_inside = false;
        errno = host_errno;
    }
    pace.is_in_product = false;
    library = (struct library_call){0};
}
