/*
 * One start in a fresh process: `starter baseline` or `starter open`. Prints its wall and CPU
 * seconds. The clocks start in main(), after libfabric and the other libraries are loaded.
 */
#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <string.h>
#include <time.h>

#include <fabtopo/fabtopo.h>
#include <hwloc.h>

static double now(clockid_t clock) {
    struct timespec time;
    (void)clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* What a transfer library does by itself. hwloc's gl plugin would connect to X displays. */
static int baseline(void) {
    hwloc_topology_t topology = NULL;
    struct fi_info* list = NULL;
    if (hwloc_topology_init(&topology) != 0) return 1;
    (void)hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "gl");
    return hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL) != 0 ||
           hwloc_topology_load(topology) != 0 ||
           fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, NULL, &list) != 0;
}

int main(int argc, char** argv) {
    struct fabtopo* topology = NULL;
    if (argc != 2) return 2;
    const double wall = now(CLOCK_MONOTONIC);
    const double cpu = now(CLOCK_PROCESS_CPUTIME_ID);
    const int failed =
        strcmp(argv[1], "baseline") == 0 ? baseline() : fabtopo_open(NULL, &topology);
    const double wall_end = now(CLOCK_MONOTONIC);
    (void)printf("%.9f %.9f\n", wall_end - wall, now(CLOCK_PROCESS_CPUTIME_ID) - cpu);
    return failed != 0;
}
