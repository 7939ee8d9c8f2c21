noinst_PROGRAMS += examples/rails
examples_rails_SOURCES = examples/rails.c
examples_rails_LDADD = libfabtopo.la $(LIBFABRIC_LIBS)
# Linked as C++, so that a sanitized library finds its runtime.
nodist_EXTRA_examples_rails_SOURCES = link-as.cpp

dist_example_DATA += examples/rails.c

ENGINE_FILES = \
	examples/engine/buffer.c \
	examples/engine/engine.h \
	examples/engine/main.c \
	examples/engine/plumbing.c \
	examples/engine/rail.c \
	examples/engine/target.c \
	examples/engine/writer.c
enginedir = $(exampledir)/engine
engine_DATA = $(ENGINE_FILES)

noinst_PROGRAMS += examples/stripe
examples_stripe_SOURCES = $(ENGINE_FILES)
examples_stripe_LDADD = libfabtopo.la $(LIBFABRIC_LIBS)
# Linked as C++, so that a sanitized library finds its runtime.
nodist_EXTRA_examples_stripe_SOURCES = link-as.cpp
