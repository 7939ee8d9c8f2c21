CORE_UNITS += core/export/CORE.unity.cpp
CORE_FILES += \
	core/export/changes.cpp core/export/changes.hpp \
	core/export/efa_groups.cpp core/export/efa_groups.hpp \
	core/export/env.cpp \
	core/export/formats.hpp \
	core/export/gres.cpp \
	core/export/guest.cpp core/export/guest.hpp \
	core/export/hazards.cpp core/export/hazards.hpp \
	core/export/launch.cpp core/export/launch.hpp \
	core/export/lnx.cpp \
	core/export/mooncake.cpp \
	core/export/mpich.cpp core/export/mpich.hpp \
	core/export/nccl.cpp \
	core/export/nccl_file.cpp core/export/nccl_file.hpp \
	core/export/nccl_variables.cpp core/export/nccl_variables.hpp \
	core/export/own_variables.cpp core/export/own_variables.hpp \
	core/export/picture.cpp core/export/picture.hpp \
	core/export/picture_marks.cpp core/export/picture_marks.hpp \
	core/export/presets.cpp core/export/presets.hpp \
	core/export/selection.cpp core/export/selection.hpp \
	core/export/serving.cpp core/export/serving.hpp \
	core/export/sglang.cpp \
	core/export/shell.cpp core/export/shell.hpp \
	core/export/target.cpp core/export/target.hpp \
	core/export/ucx.cpp core/export/ucx.hpp \
	core/export/variables.cpp core/export/variables.hpp \
	core/export/views.cpp core/export/views.hpp \
	core/export/vllm.cpp
