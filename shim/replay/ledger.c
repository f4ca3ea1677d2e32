#include "shim/replay/ledger.h"

#include "shim/program/allocations.h"
#include "shim/program/config.h"
#include "shim/program/steps.h"
#include "shim/replay/pause.h"

#include <stdlib.h>
#include <sys/param.h>

#define IMAGE_ALIGNMENT 256
#define MAX_MANAGED_BYTES (1ULL << 30) /* a checksum moves all of it to the GPU */

/* Cautious rates for foreseeing the pause, in bytes a nanosecond. */
#define DEVICE_RATE 100 /* each byte is read about four times */
#define HOST_RATE 1     /* pinning it, or reading it over the bus */

struct entry {
    struct allocation *allocation;
    bool restorable;
    uint64_t image_bytes; /* what saving it would take */
};

struct plan {
    struct device *device;
    struct ledger_scratch scratch;
    uint64_t window;
    struct ledger *ledger;
    struct entry *entries; /* the allocations that the GPU can read */
    size_t entry_count, page_count;
    uint64_t device_room, host_room, image_bytes;
};

static int range_compare(const void *one, const void *other)
{
    uint64_t a = ((const struct ledger_range *)one)->start;
    uint64_t b = ((const struct ledger_range *)other)->start;
    return (a > b) - (a < b);
}

static bool weights_collect(struct ledger *ledger)
{
    size_t count = 0;
    for (const struct tensor *tensor = weights_list(); tensor; tensor = tensor->next)
        count++;
    if (!(ledger->weights = calloc(count + 1, sizeof *ledger->weights)))
        return false;
    for (const struct tensor *tensor = weights_list(); tensor; tensor = tensor->next) {
        const struct allocation *allocation = allocations_find(tensor->address);
        bool in_use = tensor->used_in_step && tensor->used_in_step >= steps_current()->index;
        if (allocation && allocation->serial == tensor->allocation_serial)
            ledger->weights[ledger->weight_count++] = (struct ledger_range){
                tensor->address, tensor->address + tensor->bytes, .in_use = in_use};
    }
    qsort(ledger->weights, ledger->weight_count, sizeof *ledger->weights, range_compare);
    return true;
}

static struct ledger_range *weights_from(const struct ledger *ledger, uint64_t address)
{
    size_t low = 0, high = ledger->weight_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ledger->weights[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return &ledger->weights[low - (low && address < ledger->weights[low - 1].end)];
}

const struct ledger_range *ledger_weights_from(const struct ledger *ledger, uint64_t address)
{
    return weights_from(ledger, address);
}

static struct page page_at(const struct allocation *allocation, uint64_t offset)
{
    return (struct page){.address[PAGE_LIVE] = allocation->address + offset,
                         .bytes = (uint32_t)MIN(PAGE_BYTES, allocation->bytes - offset)};
}

static uint64_t page_image_bytes(struct page page)
{
    return 2 * (uint64_t)roundup(page.bytes, IMAGE_ALIGNMENT);
}

/* The weight that holds all of the page, or null. */
static struct ledger_range *page_weight(const struct ledger *ledger,
                                        const struct allocation *allocation, struct page page)
{
    struct ledger_range *weight = weights_from(ledger, page.address[PAGE_LIVE]);
    bool holds = weight->start <= page.address[PAGE_LIVE] &&
                 page.address[PAGE_LIVE] + page.bytes <= weight->end;
    return holds && !allocation->save_whole ? weight : NULL;
}

/* The driver has the last word on what this context may touch. */
static void entry_add(struct plan *plan, struct allocation *allocation)
{
    unsigned access = 0;
    int ordinal = -1;
    CUdeviceptr reached_at = 0, at = allocation->address;
    if (allocation->kind == MEMORY_OPAQUE || allocation->downloaded_in_window == plan->window ||
        cu.PointerGetAttribute(&access, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, at) || !access ||
        cu.PointerGetAttribute(&reached_at, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, at) ||
        reached_at != at)
        return;
    cu.PointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, at);

    struct entry *entry = &plan->entries[plan->entry_count++];
    entry->allocation = allocation;
    entry->restorable = allocation_is_private(allocation) && ordinal == plan->device->ordinal &&
                        access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
    for (uint64_t offset = 0; offset < allocation->bytes; offset += PAGE_BYTES) {
        struct page page = page_at(allocation, offset);
        entry->image_bytes +=
            page_weight(plan->ledger, allocation, page) ? 0 : page_image_bytes(page);
        plan->page_count++;
    }
}

static const char *entries_collect(struct plan *plan)
{
    size_t count;
    struct allocation *list = allocations_list(&count);
    if (allocations_incomplete() || !weights_collect(plan->ledger) ||
        !(plan->entries = calloc(count + 1, sizeof *plan->entries)))
        return PAUSE_TOO_LARGE;
    uint64_t managed = 0;
    for (size_t i = 0; i < count; i++) {
        entry_add(plan, &list[i]);
        managed += list[i].kind == MEMORY_MANAGED ? list[i].bytes : 0;
    }
    return managed > MAX_MANAGED_BYTES ? "the program has too much managed memory to watch" : NULL;
}

static void entry_save_within(struct plan *plan, const struct entry *entry, uint64_t room)
{
    if (entry->restorable && entry->allocation->saved_in_window != plan->window &&
        plan->image_bytes + entry->image_bytes <= room) {
        entry->allocation->saved_in_window = plan->window;
        plan->image_bytes += entry->image_bytes;
    }
}

/* Host memory is slow, so it takes only what is sure to be written. */
static const char *entries_choose(struct plan *plan)
{
    const struct entry *end = plan->entries + plan->entry_count;
    uint64_t room = plan->device_room + plan->host_room;
    for (const struct entry *entry = plan->entries; entry < end; entry++)
        if (entry->restorable && entry->allocation->saved_in_window == plan->window)
            plan->image_bytes += entry->image_bytes;
    if (plan->image_bytes > room)
        return PAUSE_TOO_LARGE;
    for (const struct entry *entry = plan->entries; entry < end; entry++)
        if (entry->allocation->wanted)
            entry_save_within(plan, entry, room);
    for (const struct entry *entry = plan->entries; entry < end; entry++)
        if (entry->allocation->used_in_step == steps_current()->index + 1)
            entry_save_within(plan, entry, plan->device_room);
    for (const struct entry *entry = plan->entries; entry < end; entry++)
        entry_save_within(plan, entry, plan->device_room);
    return NULL;
}

static void pages_append(struct ledger *ledger, const struct plan *plan, enum page_class class)
{
    size_t count = class ? ledger->end[class - 1] : 0;
    for (size_t i = 0; i < plan->entry_count; i++) {
        const struct allocation *allocation = plan->entries[i].allocation;
        bool saved = plan->entries[i].restorable && allocation->saved_in_window == plan->window;
        for (uint64_t offset = 0; offset < allocation->bytes; offset += PAGE_BYTES) {
            struct page page = page_at(allocation, offset);
            struct ledger_range *weight = page_weight(ledger, allocation, page);
            if (class != (weight ? PAGES_WEIGHTS : saved ? PAGES_SAVED : PAGES_WATCHED))
                continue;
            if (weight && !weight->page_count++)
                weight->first_page = count;
            ledger->pages[count++] = page;
            ledger->watched_bytes += page.bytes;
            ledger->watched_host_bytes += allocation->kind == MEMORY_HOST ? page.bytes : 0;
        }
    }
    ledger->end[class] = count;
}

/* Lays the images out from the two addresses, filling the device's room first. */
static void images_place(struct ledger *ledger, uint64_t room, uint64_t on_device, uint64_t on_host)
{
    ledger->device_image_bytes = ledger->host_image_bytes = 0;
    for (size_t i = 0; i < ledger->end[PAGES_SAVED]; i++) {
        struct page *page = &ledger->pages[i];
        uint64_t bytes = page_image_bytes(*page);
        bool fits = ledger->device_image_bytes + bytes <= room;
        uint64_t *used = fits ? &ledger->device_image_bytes : &ledger->host_image_bytes;
        page->address[PAGE_BEFORE] = (fits ? on_device : on_host) + *used;
        page->address[PAGE_RESULT] = page->address[PAGE_BEFORE] + bytes / 2;
        *used += bytes;
    }
}

static const char *images_reserve(struct ledger *ledger, const struct plan *plan,
                                  uint64_t deadline_ns)
{
    struct device *device = plan->device;
    images_place(ledger, plan->device_room, 0, 0);
    if (clock_ns() + (ledger->watched_bytes + ledger->device_image_bytes) / DEVICE_RATE +
            (ledger->watched_host_bytes + ledger->host_image_bytes) / HOST_RATE >
        deadline_ns)
        return PAUSE_TOO_LONG;
    const char *reason = pause_reserve(device, plan->scratch.images, ledger->device_image_bytes);
    if (!reason)
        reason = pause_reserve(device, plan->scratch.host_images, ledger->host_image_bytes);
    images_place(ledger, plan->device_room, device->scratch[plan->scratch.images].address,
                 device->scratch[plan->scratch.host_images].address);
    return reason;
}

const char *ledger_build(struct ledger *ledger, struct device *device,
                         struct ledger_scratch scratch, uint64_t window, uint64_t deadline_ns)
{
    struct plan plan = {.device = device, .scratch = scratch, .window = window, .ledger = ledger};
    *ledger = (struct ledger){0};
    const char *reason = entries_collect(&plan);
    if (reason ||
        (reason = pause_reserve(device, scratch.pages, plan.page_count * sizeof *ledger->pages)))
        goto out;
    plan.device_room = device_room(device, scratch.images, config.max_memory);
    plan.host_room =
        device_room(device, scratch.host_images,
                    config.max_memory - plan.device_room + device->scratch[scratch.images].bytes);
    if ((reason = entries_choose(&plan)))
        goto out;
    if (!(ledger->pages = calloc(plan.page_count + 1, sizeof *ledger->pages))) {
        reason = PAUSE_TOO_LARGE;
        goto out;
    }
    for (enum page_class class = 0; class < PAGE_CLASSES; class ++)
        pages_append(ledger, &plan, class);
    reason = images_reserve(ledger, &plan, deadline_ns);
out:
    free(plan.entries);
    if (reason)
        ledger_free(ledger);
    return reason;
}

void ledger_free(struct ledger *ledger)
{
    free(ledger->weights);
    free(ledger->pages);
    *ledger = (struct ledger){0};
}
