# FABTOPO_LIBFABRIC
# Our header includes libfabric's, so fabtopo.pc must lead to the same ones.
AC_DEFUN([FABTOPO_LIBFABRIC], [
  FABTOPO_WITH([libfabric], [LIBFABRIC], [fabric], [1.17], [rdma/fabric.h],
    [FI_MAJOR_VERSION == 1 && FI_MINOR_VERSION < 17])
])
