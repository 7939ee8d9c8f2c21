AC_PREREQ([2.69])
AC_INIT([fabtopo], [0.3.0])
AC_CONFIG_SRCDIR([include/fabtopo/fabtopo.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# Autoconf's checks remove a crash dump named core, and would complain of our folder of that name.
rm() {
  for fabtopo_word; do
    shift
    test "$fabtopo_word" = core && test -d core || set -- "$@" "$fabtopo_word"
  done
  command rm "$@"
}

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([the macros of pkg-config are missing: install pkg-config])])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR
AC_LANG([C++])
FABTOPO_COMPILER

FABTOPO_HWLOC
FABTOPO_LIBFABRIC
FABTOPO_PROVIDER_DIR
PKG_CHECK_MODULES([IBVERBS], [libibverbs >= 1.11])
FABTOPO_HELPER
PKG_CHECK_MODULES([PUGIXML], [pugixml])
PKG_CHECK_MODULES([FMT], [fmt >= 8.1])
PKG_CHECK_MODULES([JSON], [nlohmann_json >= 3.9])
PKG_CHECK_MODULES([CLI11], [CLI11 >= 2])
FABTOPO_TESTS
FABTOPO_MPI
FABTOPO_PACKAGE_FILES

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([$PACKAGE_STRING is configured:
  prefix              $prefix
  hwloc               $HWLOC_FOUND
  libfabric           $LIBFABRIC_FOUND
  provider and hook   $fiproviderdir
  fabtopo-mpi         $with_mpi
  tests               $enable_tests
  warnings as errors  $enable_werror])
