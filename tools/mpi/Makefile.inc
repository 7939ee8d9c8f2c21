if HAVE_MPI
bin_PROGRAMS += fabtopo-mpi
fabtopo_mpi_SOURCES = tools/mpi/main.cpp tools/mpi/mpi.hpp tools/mpi/survey.cpp tools/mpi/survey.hpp \
	tools/layout.cpp tools/survey_report.cpp
fabtopo_mpi_CPPFLAGS = $(AM_CPPFLAGS) $(patsubst -I%,-isystem%,$(MPI_CFLAGS))
fabtopo_mpi_LDADD = libfabtopo.la $(CORE_LIBS) $(MPI_LIBS)
endif
