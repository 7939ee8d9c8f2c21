/*
 * Which accelerator a process will use, told without starting a compute runtime, so that launchers
 * can ask. These calls read the environment each time. <fabtopo/fabtopo.h> has the conventions.
 */
#ifndef FABTOPO_PROCESS_H
#define FABTOPO_PROCESS_H

#include <fabtopo/memory.h>
#include <fabtopo/topology.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The devices that a runtime would show under the *_VISIBLE_DEVICES variables. `partition` may be
 * NULL.
 *   -FI_ENODATA  it cannot be known without the runtime; the message says what would tell
 *   -FI_ENODEV   there would be no such ordinal
 */
int fabtopo_visible_count(const struct fabtopo* topology, enum fabtopo_runtime runtime,
                          size_t* count);
int fabtopo_visible_at(const struct fabtopo* topology, enum fabtopo_runtime runtime, int ordinal,
                       const struct fabtopo_accelerator** accelerator, int* partition);

/*
 * This process's accelerator: the one that FABTOPO_ACCELERATOR names, else the only visible one,
 * else the visible one at its local rank. With none of these, or if the variable names several, it
 * gives NULL and succeeds. The local rank is not used for Intel, AWS or Habana devices, because
 * ranks there map to tiles or cores. `partition` may be NULL.
 *
 * A launcher gives a process several devices if it is the host's only rank, or through Slurm's
 * --gpus-per-task or --gpu-bind. Its accelerator is then the first of them.
 *
 *   -FI_ENODATA  the visibility variables cannot be resolved, or a sandbox hides our GPUs
 *   -FI_ENODEV   FABTOPO_ACCELERATOR names none
 */
int fabtopo_process_accelerator(const struct fabtopo* topology,
                                const struct fabtopo_accelerator** accelerator, int* partition);

/*
 * The rails of all the devices that FABTOPO_ACCELERATOR or the launcher gives this process, else
 * those of the NUMA node that it is bound to, else every usable NIC.
 */
int fabtopo_process_rails(const struct fabtopo* topology, enum fabtopo_scope scope,
                          const struct fabtopo_rails** rails);

/* For fabtopo_sort_infos(): free the entries that are on no rail. The list may become empty. */
#define FABTOPO_SORT_ONLY_RAILS 1U

/*
 * Moves the entries of a list from fi_getinfo() that are on `rails` to its front, and keeps the
 * order otherwise. NULL rails are those of this process over which it should stripe evenly. Where
 * neighbours share those, each gets another one first. On failure the list is unchanged.
 */
int fabtopo_sort_infos(const struct fabtopo* topology, const struct fabtopo_rails* rails,
                       unsigned flags, struct fi_info** list);

/* One of the library's environment variables. */
struct fabtopo_setting {
    const char* name; /* "FABTOPO_LOG" */
    const char* type; /* "file", "folder", "list", "number", "level" or "text" */
    const char* help;
};

/* NULL past the last one. */
const struct fabtopo_setting* fabtopo_setting_at(size_t index);

#ifdef __cplusplus
}
#endif

#endif
