/*
 * Prints the libfabric domains that each accelerator should use.
 *
 *   cc -std=c99 rails.c $(pkg-config --cflags --libs fabtopo) -o rails
 *   ./rails [RECORDING]
 */
#include <inttypes.h>
#include <stdio.h>

#include <fabtopo/fabtopo.h>

static int print_rails(const struct fabtopo* topology,
                       const struct fabtopo_accelerator* accelerator) {
    const struct fabtopo_rails* rails = NULL;
    int status = fabtopo_rails_by_pci(topology, accelerator->pci, FABTOPO_SHARE, &rails);
    if (status != 0) return status;

    printf("%s: %s\n", accelerator->pci, fi_tostr(&accelerator->iface, FI_TYPE_HMEM_IFACE));
    for (size_t i = 0; i < rails->count; i++) {
        const struct fabtopo_nic* nic = rails->nics[i];
        enum fabtopo_path path = FABTOPO_PATH_UNKNOWN;
        const char* domain = NULL;
        status = fabtopo_path_from_accelerator(topology, accelerator, nic, &path);
        if (status != 0) return status;
        if (fabtopo_nic_domain(topology, nic, FI_EP_RDM, &domain) != 0) domain = "(not recorded)";
        printf("  %s domain %s, %s, %" PRIu64 " Gb/s\n", nic->provider, domain,
               fabtopo_path_name(path), nic->bandwidth_bps / 1000000000);
    }
    return 0;
}

int main(int argc, char** argv) {
    struct fabtopo_options options = {.size = sizeof options, .input = argc > 1 ? argv[1] : NULL};
    struct fabtopo* topology = NULL;
    int status = fabtopo_open(&options, &topology);
    if (status == 0)
        printf("%zu accelerators, %zu NICs\n", fabtopo_accelerator_count(topology),
               fabtopo_nic_count(topology));

    for (size_t i = 0; status == 0 && i < fabtopo_accelerator_count(topology); i++) {
        status = print_rails(topology, fabtopo_accelerator_at(topology, i));
    }
    if (status != 0) (void)fprintf(stderr, "rails: %s\n", fabtopo_last_error());
    fabtopo_close(topology);
    return status == 0 ? 0 : 1;
}
