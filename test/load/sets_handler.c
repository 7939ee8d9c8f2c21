/* A module for FI_PROVIDER_PATH that takes SIGTERM as it is loaded, as PSM's and UCX's libraries do
 * with signals. */
#include <signal.h>
#include <stdio.h>

static void ignore(int number) { (void)number; }

__attribute__((constructor)) static void set_handler(void) {
    (void)signal(SIGTERM, ignore);
    (void)fputs("a provider took SIGTERM\n", stderr);
}
