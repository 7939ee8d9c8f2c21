bin_PROGRAMS = fabtopo
fabtopo_SOURCES = \
	tools/command.cpp tools/command.hpp \
	tools/describe.cpp tools/describe.hpp \
	tools/env.cpp \
	tools/explain.cpp \
	tools/json.cpp tools/json.hpp \
	tools/layout.cpp tools/layout.hpp \
	tools/main.cpp \
	tools/map.cpp \
	tools/map_json.cpp tools/map_json.hpp \
	tools/matrix.cpp \
	tools/samples.cpp tools/samples.hpp
fabtopo_LDADD = libcore.la
