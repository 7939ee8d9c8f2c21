/* usage: stream MIB
 * Rank 0 sends each other rank a message of that size, all at once, and prints the rate in Mb/s.
 * The others check every byte. It knows nothing of fabtopo. */
#include <stdio.h>
#include <stdlib.h>

#include <mpi.h>

enum { MOST_RANKS = 16 };

static unsigned char pattern(int offset) { return (unsigned char)(offset % 251); }

static void send_to_all(const unsigned char* bytes, int length, int ranks) {
    MPI_Request requests[MOST_RANKS];
    MPI_Status statuses[MOST_RANKS];
    for (int peer = 1; peer < ranks; peer++)
        MPI_Isend(bytes, length, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[peer - 1]);
    MPI_Waitall(ranks - 1, requests, statuses);
}

int main(int argc, char** argv) {
    int rank = 0;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const long mib = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    const int length = mib > 0 && mib < 2048 ? (int)mib << 20 : 0;
    unsigned char* const bytes = length > 0 ? calloc((size_t)length, 1) : NULL;
    if (bytes == NULL || ranks > MOST_RANKS) return MPI_Abort(MPI_COMM_WORLD, 2);
    for (int i = 0; rank == 0 && i < length; i++) bytes[i] = pattern(i);

    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    if (rank == 0) {
        send_to_all(bytes, length, ranks);
    } else {
        MPI_Recv(bytes, length, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    const double seconds = MPI_Wtime() - start;

    for (int i = 0; i < length; i++) {
        if (bytes[i] != pattern(i)) MPI_Abort(MPI_COMM_WORLD, 1);
    }
    if (rank == 0) printf("%.0f Mb/s\n", 8e-6 * length * (ranks - 1) / seconds);
    free(bytes);
    return MPI_Finalize();
}
