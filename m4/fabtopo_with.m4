# FABTOPO_WITH(NAME, VARIABLE, LIBRARY, MINIMUM, HEADER, TOO-OLD-CONDITION)
# Finds a library below --with-NAME=PATH, or else through pkg-config, and checks that it links.
# Sets VARIABLE_CFLAGS, VARIABLE_LIBS and VARIABLE_FOUND.
AC_DEFUN([FABTOPO_WITH], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1=PATH], [use the $1 that is installed below PATH])],
    [], [with_$1=yes])
  AS_CASE([$with_$1],
    [no], [AC_MSG_ERROR([fabtopo cannot be built without $1])],
    [yes], [PKG_CHECK_MODULES([$2], [$1 >= $4])
            $2_FOUND=`$PKG_CONFIG --modversion $1`],
    [AS_IF([test -f "$with_$1/include/$5"], [], [AC_MSG_ERROR([$with_$1 has no include/$5])])
     $2_FOUND=`cd "$with_$1" && pwd`
     $2_CFLAGS="-I$$2_FOUND/include"
     $2_LIBS="-l$3"
     for fabtopo_dir in "$$2_FOUND/lib" "$$2_FOUND/lib64"; do
       AS_IF([test -f "$fabtopo_dir/lib$3.so"], [$2_LIBS="-L$fabtopo_dir -Wl,-rpath,$fabtopo_dir -l$3"])
     done])

  AC_MSG_CHECKING([whether $1 is version $4 or later, and links])
  fabtopo_saved_cppflags=$CPPFLAGS
  fabtopo_saved_libs=$LIBS
  CPPFLAGS="$$2_CFLAGS $CPPFLAGS"
  LIBS="$$2_LIBS $LIBS"
  AC_LINK_IFELSE(
    [AC_LANG_PROGRAM([[#include <$5>
                       #if $6
                       #error too old
                       #endif]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([fabtopo needs $1 $4 or later; config.log says what failed])])
  CPPFLAGS=$fabtopo_saved_cppflags
  LIBS=$fabtopo_saved_libs
])
