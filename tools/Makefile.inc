COMMAND_UNITS += tools/COMMAND.unity.cpp
COMMAND_FILES += \
	tools/command.cpp tools/command.hpp \
	tools/describe.cpp tools/describe.hpp \
	tools/devices.cpp \
	tools/env.cpp \
	tools/explain.cpp \
	tools/json.cpp tools/json.hpp \
	tools/layout.cpp tools/layout.hpp \
	tools/map.cpp \
	tools/map_json.cpp tools/map_json.hpp \
	tools/matrix.cpp \
	tools/peers.cpp tools/peers.hpp \
	tools/samples.cpp tools/samples.hpp

# Apart from the units: CLI11 takes as long to compile as all the rest.
fabtopo_SOURCES += tools/main.cpp
