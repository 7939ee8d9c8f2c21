/*
 * A small transfer engine. A writer stripes RMA writes over a buffer's rails to a target, which
 * checks every byte. Rails may slow down, fail and return meanwhile. docs/transfer.md walks through
 * it.
 *
 *   cc -std=c99 *.c $(pkg-config --cflags --libs fabtopo libfabric) -o stripe
 *   ./stripe 64                         moves 64 MiB to a second process on this host
 *   ./stripe 64 ssh HOST ./stripe -t    runs the target with that command
 *
 * -l repeats the transfer until standard input ends. -v uses CUDA's VMM, as PyTorch's expandable
 * segments do.
 *
 * The buffer is on a CUDA or HIP device if there is one and a rail can reach it, else in host
 * memory. FABTOPO_ACCELERATOR chooses the device, and FABTOPO_PROVIDER the provider.
 */
#include "engine.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
    static struct side side = {.role = "target", .in = STDIN_FILENO, .out = STDOUT_FILENO};
    (void)signal(SIGPIPE, SIG_IGN);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    side.kind = FABTOPO_MEMORY_DEVICE;
    int loops = 0;
    int is_target = 0;
    int option = 0;
    while ((option = getopt(argc, argv, "+ltv")) != -1 && option != '?') {
        if (option == 'v') side.kind = FABTOPO_MEMORY_VMM;
        loops |= option == 'l';
        is_target |= option == 't';
    }
    char* end = "";
    const long mib = optind < argc ? strtol(argv[optind++], &end, 10) : 4;
    if (option == '?' || *end != '\0' || mib < 1 || mib > MAX_MIB) {
        (void)fprintf(stderr, "usage: stripe [-lv] [MIB [COMMAND...]], with 1 to %d MiB\n",
                      MAX_MIB);
        return 2;
    }
    if (is_target) {
        run_target(&side);
        return 0;
    }

    /* First of all, since neither CUDA nor an open NIC survives a fork. */
    int sockets[2];
    const pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 ? fork() : -1;
    if (child < 0) die(&side, "fork", "the second process does not start");
    side.in = side.out = sockets[child == 0];
    close(sockets[child != 0]);
    if (child == 0 && optind < argc) {
        if (dup2(side.in, STDIN_FILENO) >= 0 && dup2(side.out, STDOUT_FILENO) >= 0)
            execvp(argv[optind], &argv[optind]);
        die(&side, argv[optind], "it cannot be run");
    }
    if (child == 0) {
        run_target(&side);
        return 0;
    }
    side.role = "writer";
    side.length = (size_t)mib * MIB;
    run_writer(&side, loops);
    shutdown(side.out, SHUT_WR);
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0 ? 0 : 1;
}
