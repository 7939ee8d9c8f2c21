/* Preloaded, it gives tcp's entries on the interfaces rail0 to rail2 a PCI address, as efa, verbs
 * and cxi give theirs. MPICH counts only such entries as NICs, and a veth pair has no address. */
#define _GNU_SOURCE

#include <dlfcn.h>
#include <string.h>

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

enum { RAILS = 3 };

/* MPICH looks the addresses up in hwloc. These are the NICs of test/data/server.hwloc2.xml. */
static const struct {
    const char* name;
    uint8_t bus;
} rails[RAILS] = {{"rail0", 0x1b}, {"rail1", 0x1c}, {"rail2", 0x9b}};

static int keep_open(struct fid* fid) {
    (void)fid;
    return 0;
}

/* All copies of an entry share its description, which is never freed. */
static int share(struct fid* fid, int command, void* copy) {
    if (command != FI_DUP) return -FI_ENOSYS;
    *(struct fid**)copy = fid;
    return 0;
}

static struct fid_nic* nic_of_rail(int rail) {
    static struct fi_ops operations = {
        .size = sizeof operations, .close = keep_open, .control = share};
    static struct fi_device_attr device;
    static struct fi_link_attr link = {.state = FI_LINK_UP};
    static struct fi_bus_attr buses[RAILS];
    static struct fid_nic nics[RAILS];
    buses[rail].bus_type = FI_BUS_PCI;
    buses[rail].attr.pci.bus_id = rails[rail].bus;
    nics[rail] = (struct fid_nic){.fid = {.fclass = FI_CLASS_NIC, .ops = &operations},
                                  .device_attr = &device,
                                  .bus_attr = &buses[rail],
                                  .link_attr = &link};
    return &nics[rail];
}

int fi_getinfo(uint32_t version, const char* node, const char* service, uint64_t flags,
               const struct fi_info* hints, struct fi_info** info) {
    __typeof__(&fi_getinfo) real = NULL;
    *(void**)&real = dlsym(RTLD_NEXT, "fi_getinfo");
    const int status = real(version, node, service, flags, hints, info);
    for (struct fi_info* entry = status == 0 ? *info : NULL; entry != NULL; entry = entry->next) {
        const char* const name = entry->domain_attr->name;
        for (int rail = 0; rail < RAILS && name != NULL && entry->nic == NULL; rail++) {
            if (strcmp(name, rails[rail].name) == 0) entry->nic = nic_of_rail(rail);
        }
    }
    return status;
}
