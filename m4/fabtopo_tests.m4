# FABTOPO_TESTS
# The tests need GoogleTest and RapidCheck, which has no pkg-config file.
AC_DEFUN([FABTOPO_TESTS], [
  AC_ARG_ENABLE([tests],
    [AS_HELP_STRING([--enable-tests], [require GoogleTest and RapidCheck (default: use them if found)])],
    [], [enable_tests=auto])
  AS_IF([test "$enable_tests" != no], [
    fabtopo_found=yes
    PKG_CHECK_MODULES([GTEST], [gmock gtest_main], [], [fabtopo_found=no])
    AC_CHECK_HEADER([rapidcheck.h], [], [fabtopo_found=no])
    AS_IF([test "$enable_tests,$fabtopo_found" = yes,no],
      [AC_MSG_ERROR([the tests need GoogleTest, GoogleMock and RapidCheck])])
    enable_tests=$fabtopo_found])
  AC_ARG_VAR([CUDA_HOME], [tests only: a CUDA SDK to check our declarations against @<:@/usr/local/cuda@:>@])
  AC_ARG_VAR([ROCM_PATH], [tests only: a ROCm to check our declarations against @<:@/opt/rocm@:>@])
  : ${CUDA_HOME:=/usr/local/cuda} ${ROCM_PATH:=/opt/rocm}
  AM_CONDITIONAL([HAVE_TESTS], [test "$enable_tests" = yes])
])
