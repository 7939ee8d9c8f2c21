COMMAND_UNITS += tools/COMMAND.unity.cpp
COMMAND_FILES += \
	tools/capture.cpp \
	tools/cluster.cpp \
	tools/command.cpp tools/command.hpp \
	tools/describe.cpp tools/describe.hpp \
	tools/devices.cpp \
	tools/diff.cpp \
	tools/doctor.cpp \
	tools/draw.cpp \
	tools/env.cpp \
	tools/explain.cpp \
	tools/export.cpp \
	tools/facts.cpp tools/facts.hpp \
	tools/findings.cpp tools/findings.hpp \
	tools/fleet.cpp \
	tools/hints.cpp tools/hints.hpp \
	tools/json.cpp tools/json.hpp \
	tools/layout.cpp tools/layout.hpp \
	tools/map.cpp \
	tools/map_json.cpp tools/map_json.hpp \
	tools/matrix.cpp \
	tools/out_of_memory.cpp tools/out_of_memory.hpp \
	tools/peers.cpp tools/peers.hpp \
	tools/run.cpp \
	tools/samples.cpp tools/samples.hpp \
	tools/subcommands.hpp \
	tools/survey.cpp \
	tools/survey_report.cpp tools/survey_report.hpp \
	tools/time_limit.cpp tools/time_limit.hpp

# Apart from the units: CLI11 takes as long to compile as all the rest.
fabtopo_SOURCES += tools/main.cpp
