# FABTOPO_MPI
# Optional: only fabtopo-mpi links it. Sets MPI_CFLAGS and MPI_LIBS.
AC_DEFUN([FABTOPO_MPI], [
  AC_ARG_WITH([mpi],
    [AS_HELP_STRING([--with-mpi@<:@=PATH@:>@], [build fabtopo-mpi, with the MPI below PATH (default: if found)])],
    [], [with_mpi=auto])
  fabtopo_found=yes
  AS_CASE([$with_mpi],
    [no], [fabtopo_found=no],
    [yes|auto], [PKG_CHECK_MODULES([MPI], [ompi-c], [],
                   [PKG_CHECK_MODULES([MPI], [mpich], [], [fabtopo_found=no])])],
    [AS_IF([test -f "$with_mpi/include/mpi.h"], [], [AC_MSG_ERROR([$with_mpi has no include/mpi.h])])
     MPI_CFLAGS="-I$with_mpi/include"
     MPI_LIBS="-L$with_mpi/lib -Wl,-rpath,$with_mpi/lib -lmpi"])
  AS_IF([test "$with_mpi,$fabtopo_found" = yes,no],
    [AC_MSG_ERROR([pkg-config finds neither Open MPI nor MPICH; give --with-mpi=PATH])])
  with_mpi=$fabtopo_found
  AM_CONDITIONAL([HAVE_MPI], [test "$with_mpi" = yes])
])
