CORE_FILES += topo/model/health.hpp
