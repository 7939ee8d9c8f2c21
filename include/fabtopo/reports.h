/*
 * What the commands `export`, `doctor` and `capture` print, and the binding that `run` makes.
 * <fabtopo/fabtopo.h> has the conventions, and fabtopo_explain() gives what `explain` prints.
 *
 * Any thread may call these. They allocate, and read the environment each time.
 */
#ifndef FABTOPO_REPORTS_H
#define FABTOPO_REPORTS_H

#include <fabtopo/topology.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A report. It is the caller's until fabtopo_text_free(), and may outlive its topology. */
struct fabtopo_text {
    const char* text; /* with a NUL; never NULL */
    size_t length;    /* without the NUL */
    size_t warning_count;
    const char* const* warnings; /* what the command would print on standard error, a line each */
};

/* Accepts NULL. */
void fabtopo_text_free(const struct fabtopo_text* text);

/* For fabtopo_text_options.flags, each named after the command's option. */
#define FABTOPO_TEXT_JSON 1U             /* all but "nccl", "rccl" and "gres" */
#define FABTOPO_TEXT_PER_RANK 2U         /* "env" */
#define FABTOPO_TEXT_PROBE 4U            /* "doctor" */
#define FABTOPO_TEXT_KEEP_IDENTIFIERS 8U /* "snapshot" */

/* Zero it and set `size`. Setting a member or flag that the report does not take is an error. */
struct fabtopo_text_options {
    size_t size; /* sizeof(struct fabtopo_text_options) */
    unsigned flags;
    /* "doctor" and "snapshot": the limit for each question to a helper process. 0 is 30 s. */
    unsigned timeout_ms;
    /*
     * "env" and "lnx": as --gpu, so a PCI address, a UUID or a visible device's number, a list of
     * those, or "all". NULL: the topology's `accelerator` option, else as `fabtopo run` chooses.
     */
    const char* gpu;
    const char* address_map;        /* "nccl" and "rccl": the file of --address-map */
    const char* skip;               /* "doctor": checks to leave out, with commas between them */
    const struct fabtopo* expected; /* "doctor": a good capture, opened with the same filters */
    /* "env": these NICs in place of `gpu`'s, as for host memory. The JSON has `variables` alone. */
    const struct fabtopo_rails* rails;
};

/*
 * Makes the report of that name. `options` may be NULL.
 *
 *   "env"       The variables that keep UCX, NCCL, NVSHMEM and libfabric on an accelerator's rails,
 *               as shell lines. As JSON they are the object `variables`. Nothing is set.
 *   "nccl", "rccl", "mooncake", "vllm", "sglang", "lnx", "gres"
 *               The other formats of fabtopo-export(1), which describes all of them.
 *   "doctor"    The findings of fabtopo-doctor(1), always as JSON. The call succeeds whatever they
 *               are; `status` has the worst.
 *   "snapshot"  What fabtopo-capture(1) writes, for fabtopo_options.input.
 *
 * On the live machine the last two read the health facts anew, which may take seconds: they load
 * NVML into this process, and start helper processes. Ports and rails are those of the open, so
 * open the topology just before, with `cache` set to "off", to get all that the commands would.
 *   -FI_EINVAL     there is no such report, or an option is bad or not for it
 *   -FI_EBADFLAGS  an unknown flag
 *   otherwise      the reason why the command would fail
 */
int fabtopo_text_report(const struct fabtopo* topology, const char* name,
                        const struct fabtopo_text_options* options,
                        const struct fabtopo_text** report);

/*
 * Binds to the CPUs near the accelerators that `gpu` names, and prefers their NUMA nodes' memory,
 * as `fabtopo run` does. `gpu` is as above. It keeps within the present binding and the cgroup,
 * leaves a memory policy that is already set, and sets no variable.
 *
 * Linux binds threads: this binds the calling one, and the threads and processes that it starts
 * later. So call it early. Pages that are already touched stay where they are.
 *
 * What cannot be bound is a warning, and no failure. `report` may be NULL. Otherwise it receives
 * those warnings, and JSON with what was chosen: `cpus` is a list such as "0-47", or null, and
 * `memory_nodes` and `spill_nodes` are arrays of numbers. The object `variables` has what `run`
 * would set, apart from the options of the open.
 *   -FI_EINVAL  several accelerators are visible, and nothing says which is this process's
 *   otherwise   the reason why `gpu` names none
 */
int fabtopo_bind(const struct fabtopo* topology, const char* gpu,
                 const struct fabtopo_text** report);

/* For fabtopo_bind_with(): only this rank's own part of the CPUs, as with `run --own-cpus`. */
#define FABTOPO_BIND_OWN_CPUS 1U

/* The same with flags. An unknown one gives -FI_EBADFLAGS. */
int fabtopo_bind_with(const struct fabtopo* topology, const char* gpu, unsigned flags,
                      const struct fabtopo_text** report);

#ifdef __cplusplus
}
#endif

#endif
